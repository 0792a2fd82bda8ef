"""YAML 1.2, with merge keys. PyYAML is imported only when there is text to read or write."""

import re
from typing import Any

from mcpctl.formats.revision import Revision
from mcpctl.formats.syntax import Layout, Syntax
from mcpctl.formats.values import KeyPath, Table


class _Yaml(Syntax):
    name = "YAML"
    max_mebibytes = 4

    def parse(self, text: str) -> Any:
        if not text:
            return {}
        from mcpctl.formats.yaml.read import read

        return read(text).root.value

    def revise(self, revision: Revision, old: Table, new: Table, layout: Layout) -> None:
        from mcpctl.formats.yaml.edit import revise

        revise(revision, new, layout)

    def comments(self, text: str) -> list[str]:
        """If there are any, each # counts as the start of one."""
        from mcpctl.formats.yaml.read import read

        has_any = "#" in text and text.count("#") > read(text).hashes_in_scalars
        return re.findall(r"#[^\r\n]*", text) if has_any else []

    def entry_texts(self, cut_out: str, parent: KeyPath, entries: Table) -> dict[str, str]:
        from mcpctl.formats.yaml.edit import entry_texts

        return entry_texts(cut_out, parent, entries)


YAML: Syntax = _Yaml()
