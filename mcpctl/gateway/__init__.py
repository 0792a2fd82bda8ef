"""Being a server for a client, in front of one or many others: `run` and `serve`."""
