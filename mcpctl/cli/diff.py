"""A plan as a unified diff, with its secrets masked."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from mcpctl.formats.values import Table
from mcpctl.secrets.detect import literal_secrets
from mcpctl.secrets.mask import Redactor
from mcpctl.store.plan import Plan

_CONTEXT = 3
_LONGEST_LINE = 2000
_SLOW_TO_MATCH = 4_000_000  # Lines before times lines after.


def diff(plan: Plan[Any], *, show_secrets: bool) -> str:
    old, new = (document.text.replace("\r\n", "\n").splitlines() for document in (plan.before, plan.after))
    lines = [line[: _LONGEST_LINE * 2] for line in _hunks(old, new)]
    if not show_secrets:
        text = "\n".join(lines)
        secrets = {*_secrets(plan.before.data), *_secrets(plan.after.data)}
        redactor = Redactor(secret for secret in secrets if _may_occur(secret, text))
        lines = [line[0] + redactor.text(line[1:]) for line in lines]
    names = [
        plan.target.path if side.content is not None else "/dev/null" for side in (plan.before, plan.after)
    ]
    lines = [line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + " ..." for line in lines]
    return "\n".join([f"--- {names[0]}", f"+++ {names[1]}", *lines])


def _may_occur(secret: str, text: str) -> bool:
    return secret in text or not (secret.isascii() and secret.replace("_", "").replace("-", "").isalnum())


def _secrets(data: Table) -> Iterator[str]:
    return (secret.value for secret in literal_secrets(data))


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    # Matching is quadratic, so it gets only the lines between the first and the last change.
    shortest = min(len(old), len(new))
    head = next((index for index in range(shortest) if old[index] != new[index]), shortest)
    tail = next((index for index in range(shortest - head) if old[~index] != new[~index]), shortest - head)
    head, tail = max(0, head - _CONTEXT), max(0, tail - _CONTEXT)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) * len(new) > _SLOW_TO_MATCH)
    for group in matcher.get_grouped_opcodes(_CONTEXT):
        first, last = group[0], group[-1]
        yield f"@@ -{_range(head, first[1], last[2])} +{_range(head, first[3], last[4])} @@"
        for kind, old_from, old_to, new_from, new_to in group:
            yield from ((" " if kind == "equal" else "-") + line for line in old[old_from:old_to])
            if kind != "equal":
                yield from ("+" + line for line in new[new_from:new_to])


def _range(offset: int, start: int, end: int) -> str:
    return f"{offset + start + (end > start)},{end - start}"
