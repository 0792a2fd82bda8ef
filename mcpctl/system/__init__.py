"""What differs between operating systems and shells. It knows no MCP."""
