"""The command line. This layer alone prints, prompts and picks exit codes."""
