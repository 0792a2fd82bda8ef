"""How a pin reaches each runner's command line, and what a lock can never do."""

import json
import shlex

import pytest
from support.locks import exported, pin_by_hand
from support.machine import servers_in, write

CUTOFF = "2026-03-01T10:20:30Z"
DIGEST = "sha256:" + "a" * 64
NPX = f"npx --before={CUTOFF} --fetch-retries=0"
UVX = f"uvx --exclude-newer={CUTOFF}"


def declare(mcpctl, line):
    mcpctl("add", "toy", "--scope", "user", "--", *shlex.split(line))


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ("npx -y toy --port 1", f"{NPX} -y toy@1.2.3+20260301T102030Z --port 1"),
        ("npx @a/toy@latest -p x", f"{NPX} @a/toy@1.2.3+20260301T102030Z -p x"),
        (
            "npx --registry http://r -y -- toy@^1",
            f"{NPX} --registry http://r -y -- toy@1.2.3+20260301T102030Z",
        ),
        ("npx -p toy@next bin toy", f"{NPX} -p toy@1.2.3+20260301T102030Z bin toy"),
        ("/opt/npx.cmd --package=toy bin", f"/opt/npx.cmd{NPX[3:]} --package=toy@1.2.3+20260301T102030Z bin"),
        (
            "npx --before 2020-01-01 --fetch-retries=5 toy",
            "npx --before 2020-01-01 --fetch-retries=5 toy@1.2.3",
        ),
        ("bunx --bun toy", "bunx --bun toy@1.2.3"),
        ("pnpm dlx toy@latest a", "pnpm dlx toy@1.2.3 a"),
        ("uvx toy@latest a", f"{UVX} toy@1.2.3 a"),
        ("uvx -p 3.13 --native-tls toy[cli]>=1", f"{UVX} -p 3.13 --native-tls toy[cli]@1.2.3"),
        ("uvx --with x --from toy[cli] bin", f"{UVX} --with x --from toy[cli]==1.2.3 bin"),
        ("uv tool run toy==1.2.3.0", f"uv tool run{UVX[3:]} toy@1.2.3"),
        ("pipx run toy a", "pipx run --spec=toy==1.2.3 toy a"),
        ("pipx run --spec toy~=1.0 bin", "pipx run --spec toy==1.2.3 bin"),
        ("docker run -i --rm -e A -v a:b toy x", f"docker run -i --rm -e A -v a:b toy:latest@{DIGEST} x"),
        ("docker run -ite A -eB --init h:1/a/toy:2", f"docker run -ite A -eB --init h:1/a/toy:2@{DIGEST}"),
    ],
)
def test_clients_get_the_pin_and_the_declaration_stays(mcpctl, declared, expected):
    declare(mcpctl, declared)
    before = mcpctl.user_file.read_bytes()
    pin_by_hand(mcpctl.user_file, "toy", version=DIGEST if "docker" in declared else "1.2.3", cutoff=CUTOFF)
    mcpctl("sync", "--client", "claude-code")
    entry = json.loads((mcpctl.home / ".claude.json").read_text())["mcpServers"]["toy"]
    assert [entry["command"], *entry["args"]] == exported(mcpctl, "toy") == expected.split()
    assert mcpctl("get", "toy", "--json").json["config"]["args"] == declared.split()[1:]
    assert mcpctl.user_file.read_bytes() == before


@pytest.mark.parametrize(
    "declared",
    [
        "npx -y github:a/toy",
        "npx -y ./toy",
        "npx -y toy.tgz",
        "npx -y toy@npm:other",
        "npx --no toy",
        "npx -y toy@${VERSION:-1}",
        "uvx --from git+https://example.com/toy toy",
        "uvx python toy.py",
        "pipx run toy.py",
        f"docker run toy@{DIGEST}",
        "node toy",
    ],
)
def test_what_no_index_has_is_left_as_it_is(mcpctl, declared):
    declare(mcpctl, declared)
    unlocked = exported(mcpctl, "toy")
    pin_by_hand(mcpctl.user_file, "toy", version="1.2.3", cutoff=CUTOFF)
    assert exported(mcpctl, "toy") == unlocked


@pytest.mark.parametrize(
    "record",
    [
        {"version": "npm:other@1.0.0"},
        {"version": "1.0.0 --registry=http://elsewhere"},
        {"version": "1.0.0-x.tgz"},
        {"version": "1.0+x.whl"},
        {"version": "1.0.0\n"},
        {"version": "${HOME}"},
        {"version": "latest"},
        {"version": 1},
        {"version": "1.0.0", "cutoff": "2026 --package=other"},
        {"version": "1.0.0", "cutoff": CUTOFF + "\n"},
        {"tools": "all"},
    ],
)
def test_a_lock_that_names_anything_but_a_version_starts_and_syncs_nothing(mcpctl, record):
    declare(mcpctl, "npx -y toy")
    pin_by_hand(mcpctl.user_file, "toy", **record)
    for command in (["run", "toy"], ["check"], ["sync", "--client", "codex"], ["validate"], ["lock"]):
        assert "config.lock" in mcpctl(*command, code=5).text
    assert not (mcpctl.home / ".codex").exists()


@pytest.mark.parametrize(
    ("declared", "record"),
    [
        ("npx toy@2.0.0", {"version": "1.0.0"}),
        ("npx toy@2.0.0-rc.1", {"version": "2.0.0-beta.1"}),
        ("npx toy", {"version": "1.0"}),
        ("npx toy", {"version": DIGEST}),
        ("npx toy", {"version": "1.0.0", "declared": "of another"}),
    ],
)
def test_a_pin_that_does_not_fit_the_declaration_is_not_used(mcpctl, declared, record):
    declare(mcpctl, declared)
    pin_by_hand(mcpctl.user_file, "toy", **record)
    assert exported(mcpctl, "toy") == declared.split()
    assert "To lock: mcpctl lock" in mcpctl("sync", "--client", "codex").err
    assert mcpctl("lock", "--check", "--json", code=1).outcomes == {"toy": ("updated", "stale")}


def test_the_package_in_a_lock_is_only_a_label(mcpctl):
    declare(mcpctl, "bunx toy")
    pin_by_hand(mcpctl.user_file, "toy", package="other", version="1.0.0")
    assert exported(mcpctl, "toy") == ["bunx", "toy@1.0.0"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("version = 2\n", "Upgrade mcpctl"),
        ("[servers.toy]\n", "is no lock"),
        ("version = 1\n<<<<<<< HEAD\n", "merge conflict"),
    ],
)
def test_an_unreadable_lock_is_named_and_left_alone(mcpctl, text, words):
    declare(mcpctl, "bunx toy")
    lock = write(mcpctl.state / "config.lock", text)
    for command in (["lock"], ["remove", "toy", "--scope", "user"], ["rename", "toy", "other"]):
        assert words in mcpctl(*command, code=5).err
    assert "config.lock" in mcpctl("doctor", "--json", code=1).json[0]["fix"]
    assert lock.read_text() == text and list(servers_in(mcpctl.user_file)) == ["toy"]


def test_an_import_leaves_the_pin_out_of_the_declaration(mcpctl):
    declare(mcpctl, "npx -y toy --port 1")
    pin_by_hand(mcpctl.user_file, "toy", version="1.2.3", cutoff=CUTOFF)
    mcpctl("sync", "--client", "claude-code")
    theirs = mcpctl.home / ".claude.json"
    theirs.write_text(theirs.read_text().replace('"1"', '"2"'))
    mcpctl("import", "--all", "--on-conflict", "take")
    assert servers_in(mcpctl.user_file)["toy"]["args"] == ["-y", "toy", "--port", "2"]
    mcpctl("sync", "--client", "claude-code", "--check")
