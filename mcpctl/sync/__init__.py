"""The work of the commands that act on a plan or show it."""
