# Mine.
GOOSE_MODE: auto
extensions:
  mine:
    name: mine
    enabled: true
    type: stdio
    cmd: mine
    args: []
    description: ''
