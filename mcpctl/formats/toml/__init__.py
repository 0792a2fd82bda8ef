"""TOML. tomli reads it, since that is fast. tomlkit is imported only to edit."""

from typing import Any

import tomli

from mcpctl.formats.revision import Revision
from mcpctl.formats.syntax import Layout, Malformed, Syntax
from mcpctl.formats.values import KeyPath, Table, nested, same


class _Toml(Syntax):
    name = "TOML"
    max_mebibytes = 4

    def parse(self, text: str) -> Any:
        try:
            return tomli.loads(text)
        except tomli.TOMLDecodeError as error:
            raise Malformed(error.msg, error.lineno, error.colno, error.doc[error.pos :]) from None

    def revise(self, revision: Revision, old: Table, new: Table, layout: Layout) -> None:
        from mcpctl.formats.toml.edit import revise

        revise(revision, old, new, layout)

    def comments(self, text: str) -> list[str]:
        from mcpctl.formats.toml.scan import comments_in

        return list(comments_in(text))

    def entry_texts(self, cut_out: str, parent: KeyPath, entries: Table) -> dict[str, str]:
        from mcpctl.formats.toml.excerpt import excerpts

        try:
            self.parse(cut_out)
            texts = excerpts(cut_out, parent, parent, {})
            found = {name: self.parse(text) for name, text in texts.items() if name in entries}
        except Malformed:
            return {}
        return {
            name: texts[name] for name in found if same(found[name], nested((*parent, name), entries[name]))
        }


TOML: Syntax = _Toml()
