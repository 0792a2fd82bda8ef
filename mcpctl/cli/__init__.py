"""The commands. This layer alone prints, prompts and picks exit codes."""
