"""Input past a limit, or made to be slow, in a process that has little memory and little processor time."""

import sys

import pytest
from support.clients import user_file
from support.machine import finish, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")


def capped():
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (600 * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))  # Ends a run that would take hours.


@pytest.mark.parametrize(("command", "limit"), [("add-toml", "4 MiB"), ("import", "64 MiB")])
def test_endless_input(mcpctl, command, limit):
    assert limit in mcpctl.spawn(command, "/dev/zero", code=5, preexec_fn=capped).err


def test_endless_tool_arguments(mcpctl):
    with open("/dev/zero") as endless:
        process = mcpctl.start("call", "a", "tool", "--args", "-", stdin=endless, preexec_fn=capped)
    assert "64 MiB" in finish(process).expect(5).err


@pytest.mark.slow
def test_a_huge_or_endless_file_in_place(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    with open(write(user_file("cursor"), ""), "wb") as sparse:
        sparse.truncate(2**33)
    try:
        assert "64 MiB" in mcpctl.spawn("sync", code=5, preexec_fn=capped).err
    finally:
        user_file("cursor").unlink()  # pytest keeps its folders, and a backup would copy all 8 GiB.
    mcpctl.project_file.symlink_to("/dev/zero")
    assert "not a regular file" in mcpctl.spawn("list", code=5, preexec_fn=capped).err


@pytest.mark.parametrize(
    ("opening", "repeated", "message"),
    [
        ('{"a":', "[", "100 levels"),
        ("//\n", '{"a":', "100 levels"),
        ("{", "/*", "invalid JSON"),
        ('{"', '\\"', "invalid JSON"),
        ("{", ", ", "invalid JSON"),
        ('{"a":', "9", "too long"),
        ("", "a.", "100 levels"),
        ("[", "a.", "100 levels"),
    ],
)
def test_files_made_to_be_slow(mcpctl, opening, repeated, message):
    text = opening + repeated * 1_000_000
    assert message in mcpctl.spawn("import", "-", stdin=text, code=5, preexec_fn=capped).err


@pytest.mark.slow
@pytest.mark.parametrize(
    "repeated",
    [
        *("$<A:-", "${A:-", "a", "token=", "://a:", "sk-", "eyJ-", " ", "--key ", "${A}", "/a", "code="),
        *("a/b@", "curl -u "),
    ],
)
def test_values_made_to_be_slow(mcpctl, repeated):
    value = repeated * (200_000 // len(repeated))
    write(mcpctl.project_file, f'[mcp_servers.a]\ncommand = "x"\nargs = ["{value}"]\nenv.TOKEN = "{value}"\n')
    assert mcpctl.spawn("get", "a", "--json", preexec_fn=capped).json["name"] == "a"
    assert "enabled" in mcpctl.spawn("disable", "a", "--scope", "project", "--dry-run", preexec_fn=capped).out
    assert mcpctl.spawn("validate", code=None, preexec_fn=capped).code in (0, 5)
