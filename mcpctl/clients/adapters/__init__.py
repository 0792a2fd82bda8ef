"""One module for each client, with its `CLIENT`.

The module's name is the client's id, with _ for -. A module whose name starts with _ is no client.
"""
