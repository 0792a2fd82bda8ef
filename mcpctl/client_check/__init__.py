"""The work of `check --client`, which starts servers as a client would."""
