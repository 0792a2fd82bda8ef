"""How a pin reaches each runner's command line, and what a lock can never do."""

import json
import shlex

import pytest
from support.locks import exported, pin_by_hand, records_in
from support.machine import servers_in, write

from mcpctl.formats.values import digest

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
        ("npx -y --omit dev toy", f"{NPX} -y --omit dev toy@1.2.3+20260301T102030Z"),
        ("npx -y -p toy -c toy", f"{NPX} -y -p toy@1.2.3+20260301T102030Z -c toy"),
        ("npx --@a:registry http://r toy", f"{NPX} --@a:registry http://r toy@1.2.3+20260301T102030Z"),
        ("env A=1 B=2 npx toy", f"env A=1 B=2 {NPX} toy@1.2.3+20260301T102030Z"),
        ("npm -y exec -- toy --port 1", f"npm -y exec{NPX[3:]} -- toy@1.2.3+20260301T102030Z --port 1"),
        ("npm x bin --package toy", f"npm x{NPX[3:]} bin --package toy@1.2.3+20260301T102030Z"),
        ("yarn dlx -q -p toy bin", "yarn dlx -q -p toy@1.2.3 bin"),
        ("pnpm --silent dlx toy", "pnpm --silent dlx toy@1.2.3"),
        ("uvx --trusted-host h -qp3.13 toy", f"{UVX} --trusted-host h -qp3.13 toy@1.2.3"),
        ("uv -q tool --offline run toy", f"uv -q tool --offline run{UVX[3:]} toy@1.2.3"),
        ("uv --directory d run --with toy[cli] a.py", "uv --directory d run --with toy[cli]==1.2.3 a.py"),
        ("uvx --with toy python -m toy", f"{UVX} --with toy==1.2.3 python -m toy"),
        ("docker --context c run toy", f"docker --context c run toy:latest@{DIGEST}"),
        ("podman run -i --rmi h.example/toy", f"podman run -i --rmi h.example/toy:latest@{DIGEST}"),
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
    pin_by_hand(mcpctl.user_file, "toy", version=DIGEST if DIGEST in expected else "1.2.3", cutoff=CUTOFF)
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
        "npx --new-option dev toy",
        "npx --new-option=dev toy",
        "npx --registry --yes toy",
        "npm exec --yes true toy",
        "npm exec toy --port 1",
        "uv --new-option tool run toy",
        "uv run toy",
        "env -i npx toy",
        "docker run --new-option toy other",
        "podman run toy",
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
        {"version": "1.0.0", "cutoff": "yesterday"},
        {"version": "1.0.0", "companions": {"a": "1 --index=http://elsewhere"}},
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


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        (
            "npx -p toy -p a --package=b@^4 bin",
            f"{NPX} -p toy@1.2.3+20260301T102030Z -p a@3.0.0 --package=b@4.5.0 bin",
        ),
        ("uvx --with a[x,y]>=1,<9,b toy", f"{UVX} --with a[x,y]==3.0.0,b==4.5.0 toy@1.2.3"),
        ("uv run --with=toy,a -wb bin", "uv run --with=toy==1.2.3,a==3.0.0 -wb==4.5.0 bin"),
        ("pnpm dlx --package toy --package a bin", "pnpm dlx --package toy@1.2.3 --package a@3.0.0 bin"),
    ],
)
def test_each_package_of_a_line_gets_its_version(mcpctl, declared, expected):
    declare(mcpctl, declared)
    pin_by_hand(
        mcpctl.user_file, "toy", version="1.2.3", cutoff=CUTOFF, companions={"a": "3.0.0", "b": "4.5.0"}
    )
    assert exported(mcpctl, "toy") == expected.split()


@pytest.mark.parametrize(
    "spelling", [CUTOFF, "2026-03-01 10:20:30", '"2026-03-01T11:20:30+01:00"', '"2026-03-01t10:20:30.000z"']
)
def test_a_cutoff_may_have_any_spelling_of_its_time(mcpctl, spelling):
    mcpctl("add", "toy", "--scope", "project", "uvx", "toy")
    lock = pin_by_hand(mcpctl.project_file, "toy", version="1.2.3", cutoff=CUTOFF)
    mcpctl("trust", "--yes")
    lock.write_text(lock.read_text().replace(f'"{CUTOFF}"', spelling))
    assert exported(mcpctl, "toy") == f"{UVX} toy@1.2.3".split()
    assert mcpctl("trust", "--json").json == mcpctl("trust", "--yes", "--json").json
    mcpctl("rename", "toy", "other")
    assert records_in(lock)["other"]["cutoff"] == CUTOFF
    mcpctl("undo")
    assert spelling in lock.read_text()


@pytest.mark.parametrize(
    "declared", ["npx -y toy --port 1", "env A=1 npm exec -- toy", "uvx --from toy[x] bin"]
)
def test_a_pin_of_another_machine_is_imported_into_the_lock(mcpctl, declared):
    declare(mcpctl, declared)
    lock = pin_by_hand(mcpctl.user_file, "toy", version="1.2.3", cutoff=CUTOFF)
    started, entry = exported(mcpctl, "toy"), servers_in(mcpctl.user_file)["toy"]
    snippet = mcpctl("export", "--client", "claude-code").out
    mcpctl("remove", "toy", "--all")
    assert "went into the lock" in mcpctl("import", "-", "--scope", "user", stdin=snippet).err
    assert servers_in(mcpctl.user_file)["toy"] == entry and exported(mcpctl, "toy") == started
    mcpctl("undo")
    assert not records_in(lock)


def test_an_earlier_pin_in_a_client_does_not_replace_the_declared_range(mcpctl):
    declare(mcpctl, "npx -y toy@^1")
    pin_by_hand(mcpctl.user_file, "toy", version="1.2.3", cutoff=CUTOFF)
    snippet = mcpctl("export", "--client", "claude-code").out
    pin_by_hand(mcpctl.user_file, "toy", version="1.3.0", cutoff=CUTOFF)
    done = mcpctl("import", "-", "--scope", "user", "--json", stdin=snippet)
    assert done.outcomes == {"toy": ("unchanged", None)} and "toy@1.3.0" in exported(mcpctl, "toy")[-1]


@pytest.mark.parametrize(
    ("declared", "reason", "floats"),
    [
        ("npx --new-option dev toy", "cannot tell what --new-option means to npx", True),
        ("sh -c 'cd /opt/private && npx -y toy'", "in a way that mcpctl cannot read", True),
        ("deno run npm:toy", "in a way that mcpctl cannot read", True),
        ("uvx --from git+https://private.example/toy toy", "a path, a URL or a reference", True),
        ("podman run toy", "names no registry", True),
        (f"docker run toy@{DIGEST}", "names a digest", False),
        ("npx --no toy", "fetch nothing", False),
        ("uv run toy.py", "names no package", False),
        ("node toy.js", "names no package", False),
    ],
)
def test_a_record_without_a_pin_says_why(mcpctl, declared, reason, floats):
    declare(mcpctl, declared)
    mcpctl("set", "toy", "lock_tools=false")
    mcpctl("lock")
    lock = mcpctl.state / "config.lock"
    assert reason in records_in(lock)["toy"]["no_pin"] and "private" not in lock.read_text()
    for command in (["lock"], ["lock", "--check"], ["outdated"]):
        assert (reason in mcpctl(*command).err) == floats
    found = [each for each in mcpctl("doctor", "--json", code=None).json if each["code"] == "not-pinned"]
    assert [reason in each["message"] for each in found] == [True] * floats
    mcpctl("set", "toy", "lock_version=false")
    assert "not pinned" not in mcpctl("lock").err + mcpctl("doctor", code=None).text


def test_a_line_that_an_earlier_release_left_unpinned_fails_the_check(mcpctl):
    declare(mcpctl, "npm exec -y -- toy")
    pin_by_hand(mcpctl.user_file, "toy", declared=digest(["npm", ["exec", "-y", "--", "toy"], None])[:12])
    assert mcpctl("lock", "--check", "--json", code=1).outcomes == {"toy": ("updated", "stale")}
