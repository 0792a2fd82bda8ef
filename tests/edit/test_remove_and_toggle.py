import pytest
from support.machine import write


def test_remove_points_to_the_other_scope(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    assert "mcpctl remove a --scope user" in mcpctl("remove", "a", code=3).err
    assert mcpctl("remove", "a", "--scope", "local", "--json").outcomes == {"a": ("unchanged", None)}
    mcpctl("remove", "a", "--all", "--scope", "user", code=2)
    mcpctl("disable", "a")
    mcpctl("remove", "a", "--all")
    assert not mcpctl.user_file.exists()
    assert not mcpctl.local_file.exists()


def test_remove_all_is_all_or_nothing(mcpctl):
    mcpctl("add", "a", "--", "x")
    write(mcpctl.user_file, '[mcp_servers.a]\ncommand = "mine"\n')
    before = mcpctl.snapshot()
    mcpctl("remove", "a", "--all", code=4)
    assert mcpctl.snapshot() == before


def test_toggling_an_inherited_server_writes_and_drops_a_patch(mcpctl):
    write(mcpctl.project_file, '[mcp_servers."a.b"]\ncommand = "x"\n')
    mcpctl("disable", "a.b")
    assert mcpctl.local_file.read_text() == '[mcp_servers."a.b"]\nenabled = false\n'
    assert mcpctl("disable", "a.b", "--json").outcomes == {"a.b": ("unchanged", None)}
    assert "local scope overrides" in mcpctl("enable", "a.b", "--scope", "project").err
    mcpctl("enable", "a.b")
    assert not mcpctl.local_file.exists()


@pytest.mark.parametrize(
    "entry",
    [
        '[mcp_servers.a]\ncommand = "x"',
        '[mcp_servers.a]\nenabled = true # on\ncommand = "x"\n',
        "mcp_servers.a={url='http://h'}",
    ],
)
def test_disable_then_enable_gives_back_the_same_bytes(mcpctl, entry):
    write(mcpctl.user_file, entry)
    mcpctl("disable", "a", "--scope", "user")
    assert mcpctl("get", "a", "--json").json["enabled"] is False
    mcpctl("enable", "a", "--scope", "user")
    assert mcpctl.user_file.read_text() == entry


def test_several_names_are_one_command_and_fail_together(mcpctl):
    for name in "abc":
        mcpctl("add", name, *(["--owner", "other"] if name == "c" else []), "--", "x")
    before = mcpctl.files()
    mcpctl("disable", "a", "absent", code=3)
    assert mcpctl("remove", "a", "c", "--json", code=4).outcomes["a"] == ("skipped", "held-back")
    assert mcpctl.files() == before
    mcpctl("disable", "a", "b", "a")
    assert [each["enabled"] for each in mcpctl("list", "--json").json] == [False, False, True]
    mcpctl("enable", "a", "b")
    mcpctl("remove", "a", "b")
    assert mcpctl("list").out.count("\n") == 1
    mcpctl("undo")
    assert mcpctl.files() == before


def test_every_writer_warns_before_it_makes_the_home_a_project(mcpctl):
    mcpctl("add", "a", "-s", "user", "--", "x")
    for line in ("disable a -s local", "set a cwd=x -s local", "move a project", "add b -- x"):
        said = mcpctl("-C", mcpctl.home, *line.split()).err
        assert "makes your home folder a project" in said
        mcpctl("-C", mcpctl.home, "undo")
    assert mcpctl("-C", mcpctl.home, "set", "a", "cwd=x").err == ""
