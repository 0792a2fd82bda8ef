- id: mcpctl
  name: mcpctl
  description: Checks that .mcp.toml is valid, and that the lock and the clients' files follow from it.
  language: python
  entry: mcpctl sync --scope project --check --strict
  args: [--locked]
  # A commit that only deletes a file names none.
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
