"""The entry point of `mcpctl` and `python -m mcpctl`."""

import gc
import os
import sys
from types import ModuleType


def main() -> None:
    gc.disable()  # Most commands end within moments. Those that stay up switch it on again.
    _do_without_pydantics_plugins()
    try:
        code = _complete(sys.argv[2:]) if sys.argv[1:2] == ["__complete"] else _run(sys.argv[1:])
    except KeyboardInterrupt:
        code = 130
    gc.freeze()  # Spares the collection that Python runs at exit.
    sys.exit(code)


def _do_without_pydantics_plugins() -> None:
    """One would get to see our secrets. Even to import their loader is a tenth of a launcher's start."""
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    loader = sys.modules["pydantic.plugin._loader"] = ModuleType("pydantic.plugin._loader")
    vars(loader)["get_plugins"] = tuple


def _run(argv: list[str]) -> int:
    from mcpctl.cli.app import run

    return run(argv)


def _complete(words: list[str]) -> int:
    from mcpctl.cli.completion.candidates import candidates_for

    sys.stdout.buffer.write("".join(f"{each}{os.linesep}" for each in candidates_for(words)).encode())
    return 0


if __name__ == "__main__":
    main()
