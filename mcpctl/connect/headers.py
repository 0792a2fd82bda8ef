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
        headers = self._parsed(self._command.output(self._redactor))
        for name, value in headers.items():
            # As when a $(...) in it fails, and the shell goes on.
            if is_secret_name(name) and value.strip().lower() in ("", "bearer", "basic", "token"):
                raise Failed(f"{self._command.title} printed the header '{name}' without a credential")
            self._redactor.learn([without_scheme(value.strip()), *secrets_in(value)])
        self.headers = checked_headers(headers.items())

    def _parsed(self, printed: str) -> dict[str, str]:
        try:
            headers = json.loads(printed)
        except (ValueError, RecursionError):
            problem = "something that is not JSON"
        else:
            if not (headers and isinstance(headers, dict)):
                problem = "no headers"
            elif wrong := [name for name, value in headers.items() if not isinstance(value, str)]:
                problem = f"no string for the header '{self._redactor.text(wrong[0])}'"
            else:
                return headers
        hint = 'It must print JSON such as {"Authorization": "Bearer TOKEN"}, and all else to stderr.'
        raise Failed(f"{self._command.title} printed {problem}", hint)


def checked_headers(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    checked = {}
    for header, value in headers:
        if "\n" in value.strip():
            raise Invalid(
                f"the header '{header}' has several lines, which HTTP does not allow",
                "If a secret's command prints more than the secret, end it with: | head -n 1 (in sh -c).",
            )
        if not _HEADER_NAME.fullmatch(header) or not (value.isascii() and value.strip().isprintable()):
            raise Invalid(f"the header '{header}' has a character that HTTP does not allow")
        checked[header.lower()] = value.strip()
    return checked
