"""JSON, with the comments and trailing commas that editors allow."""

import json
import re
from contextlib import suppress
from typing import Any

from mcpctl.formats.jsonc.scan import as_strict, comments_in, is_blank
from mcpctl.formats.revision import Revision
from mcpctl.formats.syntax import Layout, Malformed, Syntax
from mcpctl.formats.values import KeyPath, Table, same


class _Json(Syntax):
    name = "JSON"
    max_mebibytes = 64

    def parse(self, text: str) -> Any:
        with suppress(json.JSONDecodeError):
            return json.loads(text)
        strict = as_strict(text)
        try:
            return json.loads(strict) if strict.strip(" \t\r\n") else {}
        except json.JSONDecodeError as error:
            problem = error.msg.removesuffix(" at")
            raise Malformed(problem, error.lineno, error.colno, text[error.pos :]) from None

    def revise(self, revision: Revision, old: Table, new: Table, layout: Layout) -> None:
        from mcpctl.formats.jsonc.edit import splices

        revision.apply(splices(revision.text, old, new, layout.texts))

    def entry_texts(self, cut_out: str, parent: KeyPath, entries: Table) -> dict[str, str]:
        from mcpctl.formats.jsonc.edit import member_texts

        try:
            texts = member_texts(cut_out)
        except ValueError:
            return {}
        return {
            name: text
            for name, text in texts.items()
            if name in entries and same(self.parse(text), entries[name])
        }

    def comments(self, text: str) -> list[str]:
        return comments_in(text)

    def lacks_document(self, text: str) -> bool:
        return is_blank(text)

    def end_without_document(self, text: str) -> int:
        frame = re.search(r"(?:\A|\r?\n)\{\}\r?\n\Z", text)
        return frame.start() if frame else len(text)


JSON: Syntax = _Json()
