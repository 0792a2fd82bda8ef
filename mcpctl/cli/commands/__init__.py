"""One module for each command, named after it. Its `main` parses the flags and shows the result."""
