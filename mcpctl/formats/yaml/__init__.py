"""YAML 1.2, with merge keys. PyYAML is imported only when there is text to read or write."""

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

    def has_comments(self, text: str) -> bool:
        if "#" not in text:
            return False
        from mcpctl.formats.yaml.read import read

        return text.count("#") > read(text).hashes_in_scalars

    def entry_texts(self, cut_out: str, parent: KeyPath, entries: Table) -> dict[str, str]:
        from mcpctl.formats.yaml.edit import entry_texts

        return entry_texts(cut_out, parent, entries)


YAML: Syntax = _Yaml()
