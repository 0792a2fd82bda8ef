"""Takes commands back, and tells what each one changed."""
