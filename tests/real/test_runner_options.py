"""Command lines made of the real runners' own options are pinned on the right package, or not at all."""

import json
import os
import random
import re
import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support.indexes import Indexes
from support.locks import exported, records_in

from mcpctl.config.packages import NoPin, find_package
from mcpctl.config.pins import Pin, pinned

pytestmark = pytest.mark.real

LINES = 2000
DIGEST = "sha256:" + "a" * 64
DECOY = "decoy"  # Each option's value, and a package in the index.
# Each start, the command that prints its options, and how it names the package `toy`.
RUNNERS = [
    ("npx", None, ["toy", "-p toy bin", "--package=toy bin", "-- toy"]),
    ("npm exec", None, ["-- toy", "--package toy -- bin"]),
    ("uvx", "uvx --help", ["toy", "--from toy bin"]),
    ("uv tool run", "uv tool run --help", ["toy"]),
    ("uv run", "uv run --help", ["--with toy bin"]),
    ("pipx run", "pipx run --help", ["toy", "--spec toy bin"]),
    ("pnpm dlx", "pnpm dlx --help", ["toy"]),
    ("bunx", "bunx --help", ["toy"]),
    ("yarn dlx", "yarn dlx --help", ["toy", "-p toy bin"]),
    ("docker run", "docker run --help", ["toy"]),
]
NAME_A_PACKAGE = {"--package", "--from", "--spec", "--with"}
_IN_HELP = r"(?m)^ +(?:(-\w), ?)?(--[\w-]+)(?:\.\.\.)?( [\w<{#]\S*)?(?:, |  |$)"
_OF_NPM = """const {definitions} = require(process.argv[1]);
console.log(JSON.stringify(Object.entries(definitions).map(
  ([name, {type}]) => [`--${name}`, ![].concat(type).includes(Boolean)])))"""


def options_of(mcpctl, help_command):
    """Each with whether it takes a value, as the tool itself says."""
    if help_command is None:
        npm = Path(shutil.which("npm")).resolve().parents[1]
        definitions = npm / "node_modules/@npmcli/config/lib/definitions"
        found = json.loads(mcpctl.execute(["node", "-e", _OF_NPM, definitions]).expect(0).out)
        return [tuple(each) for each in found if each[0] not in NAME_A_PACKAGE]
    text = re.sub(r"\x1b\[[\d;]*m", "", mcpctl.execute(help_command.split()).text)
    return [
        (name, bool(value))
        for short, long, value in re.findall(_IN_HELP, text)
        for name in (short, long)
        if name and long not in NAME_A_PACKAGE
    ]


def made_up(chance, start, options, ways):
    words = start.split()
    for name, takes_a_value in chance.choices(options, k=chance.randint(0, 3)):
        is_joined = name.startswith("--") and chance.random() < 0.3
        given = [name] if not takes_a_value else [f"{name}={DECOY}"] if is_joined else [name, DECOY]
        at = 1 if chance.random() < 0.2 else len(words)
        words[at:at] = given
    return [*["env", "MODE=1"] * (chance.random() < 0.2), *words, *chance.choice(ways).split(), "argument"]


@pytest.mark.parametrize(("start", "help_command", "ways"), RUNNERS, ids=[each[0] for each in RUNNERS])
def test_no_line_is_pinned_on_another_package(mcpctl, start, help_command, ways):
    options, chance, held = options_of(mcpctl, help_command), random.Random(27), 0
    assert options
    version = DIGEST if "docker" in start else "1.2.3"
    for _ in range(LINES):
        command, *args = made_up(chance, start, options, ways)
        config = {"command": command, "args": args}
        found = find_package(config)
        if isinstance(found, NoPin):
            assert found.floats or "fetch nothing" in found.reason, args
            continue
        after = pinned(config, found, Pin(version))["args"]
        changed = [word for word in after if word not in args and word != "--fetch-retries=0"]
        assert len(changed) == 1 and re.search(rf"toy(@|==|:latest@){version}$", changed[0]), after
        held += 1
    print(f"{start}: {len(options)} options, {held} of {LINES} lines pinned")
    assert held > LINES / 4


# Those that work with any value, or none. The rest would need a file, a host or a Python.
_HARMLESS = {
    "npx -y": [
        *[
            (f"--{name}", True)
            for name in ("omit", "user-agent", "scope", "otp", "loglevel", "heading", "tag-version-prefix")
        ],
        *[(f"--{name}", False) for name in ("prefer-online", "ignore-scripts", "unicode", "long", "fund")],
    ],
    "uvx": [
        *[
            (f"--{name}", True)
            for name in ("trusted-host", "refresh-package", "no-build-package", "upgrade-package")
        ],
        *[("-P", True), ("-q", False), ("-n", False), ("--isolated", False), ("--no-progress", False)],
    ],
}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("start", _HARMLESS)
def test_the_real_runner_starts_what_was_pinned(mcpctl, start, seed):
    indexes, earlier = Indexes(), datetime.now(UTC) - timedelta(days=9)
    indexes.use()
    os.environ["UV_PYTHON"] = sys.executable
    for name, version in (("helper", "1.0.0"), ("toy", "1.0.0"), (DECOY, "7.0.0")):
        indexes.release(name, version, at=earlier)
    mcpctl("add", "toy", "--", *made_up(random.Random(seed), start, _HARMLESS[start], ["toy"]))
    said = mcpctl.spawn("lock").err
    indexes.release("toy", "2.0.0")
    for cache in (".npm", ".cache"):
        shutil.rmtree(mcpctl.home / cache, ignore_errors=True)
    is_pinned = "version" in records_in(mcpctl.project / ".mcp.local.lock")["toy"]
    answer = mcpctl.execute(exported(mcpctl, "toy"), '{"id":1,"method":"initialize"}\n').out
    indexes.stop()
    assert ("1.0.0+1.0.0" if is_pinned else "2.0.0+1.0.0") in answer
    assert is_pinned != ("toy: it is not pinned" in said)
