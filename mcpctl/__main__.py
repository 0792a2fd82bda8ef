"""The entry point of `mcpctl` and `python -m mcpctl`."""

import gc
import os
import sys


def main() -> None:
    gc.disable()  # Most commands end within moments. Those that stay up switch it on again.
    # Looking for pydantic's plugins reads every installed package, and one would get to see our secrets.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        from mcpctl.cli.app import run

        code = run(sys.argv[1:])
    except KeyboardInterrupt:
        code = 130
    gc.freeze()  # Spares the collection that Python runs at exit.
    sys.exit(code)


if __name__ == "__main__":
    main()
