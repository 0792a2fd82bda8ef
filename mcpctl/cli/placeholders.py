"""Asks on a terminal for the values that a README left to its reader."""

from mcpctl.cli import output, prompts
from mcpctl.config.references import Text, escape, map_texts
from mcpctl.edit.secret_moves import SecretMover
from mcpctl.formats.secret_names import is_secret_name
from mcpctl.formats.values import Table
from mcpctl.policy.pitfalls import placeholders
from mcpctl.secrets.detect import name_of


def filled_in(name: str, config: Table, mover: SecretMover) -> Table:
    """A secret goes into the store, and so into no file. An answer that starts with ${ is a reference."""
    answers: dict[tuple[str, str], str] = {}
    for text, word in placeholders(config) if config.get("enabled") is not False else []:
        label = next(filter(is_secret_name, [name_of(text), word]), None)
        output.note(f"'{name}' has the placeholder {word} in {text.field}.")
        how = "hidden, for the secret store; Enter leaves it" if label else "Enter leaves it"
        if value := prompts.ask(f"Your value ({how}):", hidden=bool(label)):
            if not value.startswith("${"):
                value = mover.reference_to(value, name, label.strip("-<>")) if label else escape(value)
            key = text.field, text.value
            answers[key] = answers.get(key, text.value).replace(word, value)

    def answered(text: Text) -> str:
        return answers.get((text.field, text.value), text.value)

    return dict(map_texts(config, answered))
