"""The headers that HTTP allows, and those that an entry's `http_headers_helper` prints."""

import json
import re
from collections.abc import Iterable

from mcpctl.errors import Failed, Invalid
from mcpctl.formats.secret_names import is_secret_name
from mcpctl.secrets.commands import SecretCommand
from mcpctl.secrets.detect import secrets_in, without_scheme
from mcpctl.secrets.mask import Redactor

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class HeaderCommand:
    def __init__(self, command: SecretCommand, redactor: Redactor) -> None:
        self._command, self._redactor = command, redactor
        self.headers: dict[str, str] = {}

    def run(self) -> None:
        printed = self._command.output(self._redactor)
        try:
            headers = json.loads(printed)
        except (ValueError, RecursionError):
            headers = None
        if not (
            headers and isinstance(headers, dict) and all(type(each) is str for each in headers.values())
        ):
            example = '{"Authorization": "Bearer TOKEN"}'
            raise Failed(
                f"{self._command.title} printed no headers", f"It must print JSON such as {example}."
            )
        for name, value in headers.items():
            # As when a $(...) in it fails, and the shell goes on.
            if is_secret_name(name) and value.strip().lower() in ("", "bearer", "basic", "token"):
                raise Failed(f"{self._command.title} printed the header '{name}' without a credential")
            self._redactor.learn([without_scheme(value.strip()), *secrets_in(value)])
        self.headers = checked_headers(headers.items())


def checked_headers(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    checked = {}
    for header, value in headers:
        if not _HEADER_NAME.fullmatch(header) or not (value.isascii() and value.strip().isprintable()):
            raise Invalid(f"the header '{header}' has a character that HTTP does not allow")
        checked[header.lower()] = value.strip()
    return checked
