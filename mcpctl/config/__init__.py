"""What a config file may say: the model, references, runners and pins, and where the files are."""
