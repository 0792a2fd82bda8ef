"""One module for each client, named after its id. A new one also needs its id in `config.model`."""
