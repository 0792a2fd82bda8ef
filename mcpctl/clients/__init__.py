"""The clients' own config files: import, sync, status and export."""
