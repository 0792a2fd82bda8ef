"""Asks on a terminal for the values that a README left to its reader."""

import re

from mcpctl.cli import output, prompts
from mcpctl.config.references import Text, escape, map_texts
from mcpctl.edit.secret_moves import SecretMover
from mcpctl.formats.secret_names import is_secret_name
from mcpctl.formats.secret_shapes import secret_spans
from mcpctl.formats.values import Table
from mcpctl.policy.pitfalls import placeholders
from mcpctl.secrets.detect import name_of


def filled_in(name: str, config: Table, mover: SecretMover) -> Table:
    """A secret goes into the store, and so into no file. An answer that starts with ${ is a reference."""
    answers: dict[tuple[str, str], str] = {}
    for text, word in placeholders(config) if config.get("enabled") is not False else []:
        label = next(filter(is_secret_name, [name_of(text), word]), None)
        if not label and _is_in_a_secrets_place(text.value, word):
            label = name_of(text) or "secret"
        output.note(f"'{name}' has the placeholder {word} in {text.field}.")
        how = "hidden, for the secret store; Enter leaves it" if label else "Enter leaves it"
        if value := prompts.ask(f"Your value ({how}):", hidden=bool(label)):
            if not value.startswith("${"):
                value = (
                    mover.reference_to(value, name, re.sub(r"^[\W_]+|[\W_]+$", "", label))
                    if label
                    else escape(value)
                )
            key = text.field, text.value
            answers[key] = answers.get(key, text.value).replace(word, value)

    def answered(text: Text) -> str:
        return answers.get((text.field, text.value), text.value)

    return dict(map_texts(config, answered))


def _is_in_a_secrets_place(text: str, word: str) -> bool:
    """As the password of a URL is, or a header's value inside JSON."""
    return len(secret_spans(text.replace(word, "an4answer"))) > len(secret_spans(text))
