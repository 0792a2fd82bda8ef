"""JSON, with the comments and trailing commas that editors allow."""

import json
import re
from contextlib import suppress
from typing import Any

from mcpctl.formats.jsonc.scan import as_strict, is_blank
from mcpctl.formats.syntax import Layout, Malformed, Syntax
from mcpctl.formats.values import Table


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

    def edit(self, text: str, old: Table, new: Table, layout: Layout) -> str:
        from mcpctl.formats.jsonc.edit import edited

        return edited(text, old, new)

    def lacks_document(self, text: str) -> bool:
        return is_blank(text)

    def without_document(self, text: str) -> str:
        return re.sub(r"(?:\A|\r?\n)\{\}\r?\n\Z", "", text)


JSON: Syntax = _Json()
