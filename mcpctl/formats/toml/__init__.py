"""TOML. tomli reads it, since that is fast. tomlkit is imported only to edit."""

from typing import Any

import tomli

from mcpctl.formats.syntax import Layout, Malformed, Syntax
from mcpctl.formats.values import Table


class _Toml(Syntax):
    name = "TOML"
    max_mebibytes = 4

    def parse(self, text: str) -> Any:
        try:
            return tomli.loads(text)
        except tomli.TOMLDecodeError as error:
            raise Malformed(error.msg, error.lineno, error.colno, error.doc[error.pos :]) from None

    def edit(self, text: str, old: Table, new: Table, layout: Layout) -> str:
        from mcpctl.formats.toml.edit import edited

        return edited(text, old, new, layout)


TOML: Syntax = _Toml()
