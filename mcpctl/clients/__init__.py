"""What mcpctl knows of each client: where its files are, and how its entries are read and written."""
