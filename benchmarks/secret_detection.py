"""How many secrets mcpctl recognises, and how many harmless values it takes for one.

python benchmarks/secret_detection.py SAMPLES

SAMPLES has registry/*.json, which are `server.json` files, and corpus/CLIENT/*, which are config files.
"""

import base64
import json
import random
import re
import string
import sys
import uuid
from contextlib import suppress
from pathlib import Path

from harness import print_table

from mcpctl.clients.registry import client_named, has_address
from mcpctl.config.references import texts_of
from mcpctl.errors import Invalid
from mcpctl.formats import documents
from mcpctl.secrets.detect import literal_secrets, name_of

SAMPLES = Path(sys.argv[1])
CHANCE = random.Random(1)

# Neither source has values for its secrets. These are model-made, and have no vendor's prefix to go by.
TOKEN_SHAPES = [
    lambda: CHANCE.randbytes(16).hex(),
    lambda: "".join(CHANCE.choices(string.ascii_letters + string.digits, k=20)),
    lambda: base64.b64encode(CHANCE.randbytes(32)).decode(),
    lambda: base64.urlsafe_b64encode(CHANCE.randbytes(30)).decode(),
    lambda: str(uuid.UUID(bytes=CHANCE.randbytes(16))),
]
# Model-made too, for a harmless input that has no default. The first pattern that fits its name counts.
HARMLESS_VALUES = {
    "boolean": ["true"],
    "number": ["30000"],
    "URL$": ["https://api.example.com/v2"],
    "PATH$": ["/srv/data", "out/logs"],
    "HOST$": ["127.0.0.1", "db.example.com"],
    "ID$|KEY$": ["9f1c2d7e-4b6a-4c0e-8a57-d3e1f0a2b4c6"],
    "": ["default", "read,write", "eu-west-1"],
}
# Model-labelled, after reading every value of the corpus: references of these names stand for a secret,
# and so does a password in a URL. Nothing else does.
SECRET_PLACE = re.compile(
    r"(?i)\$?\{(?:\w+[:.])*[\w-]*(?:key|token)\}|\$\w*(?:key|token)\b|^op://.*|(?<=:)\w+(?=@localhost)"
)


def tables_in(data):
    if isinstance(data, dict):
        yield data
    for child in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        yield from tables_in(child)


def registry_cases():
    inputs = {}
    for file in sorted(SAMPLES.glob("registry/*.json")):
        for table in tables_in(json.loads(file.read_text())):
            for name, each in [(table.get("name"), table), *table.get("variables", {}).items()]:
                label = each.get("isSecret", each.get("is_secret"))
                if name and label is not None:
                    inputs[name, label] = each
    for (name, is_secret), each in inputs.items():
        if is_secret:
            frame = "mongodb+srv://app:{}@db.example.com/" if "CONNECTION_STRING" in name else "{}"
            values = [frame.format(shape()) for shape in TOKEN_SHAPES]
        elif "default" in each:
            values = [str(each["default"])]
        else:
            about = f"{each.get('format')} {name}"
            values = next(made for pattern, made in HARMLESS_VALUES.items() if re.search(pattern, about))
        yield name, is_secret, [{"env": {name: value}} for value in values]


def corpus_cases():
    texts = {}
    for file in sorted(SAMPLES.glob("corpus/*/*")):
        with suppress(Invalid):
            data = documents.load(file, client_named(file.parent.name).syntax).data
            for entry in filter(has_address, tables_in(data)):
                texts |= {(name_of(text), text.value): None for text in texts_of(entry)}
    for name, value in texts:
        is_secret = bool(SECRET_PLACE.search(value))
        values = [SECRET_PLACE.sub(shape(), value) for shape in TOKEN_SHAPES] if is_secret else [value]
        yield name or value, is_secret, [{"env": {name: each}} for each in values]


def row(source, cases):
    """An input is found only if each of its values is, and is a false alarm if any is."""
    found, alarms = [], []
    for name, is_secret, configs in cases:
        verdicts = [bool(literal_secrets(config)) for config in configs]
        (found if is_secret else alarms).append(all(verdicts) if is_secret else any(verdicts))
        if set(verdicts) != {is_secret}:
            print(f"{source}: {'missed' if is_secret else 'false alarm'}: {name}", file=sys.stderr)
    return [
        source,
        *(f"{sum(each)} of {len(each)} ({sum(each) / len(each):.1%})" for each in (found, alarms)),
    ]


print_table(
    ["source", "secrets found", "false alarms"],
    [row("registry", registry_cases()), row("corpus", corpus_cases())],
)
