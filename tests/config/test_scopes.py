import os

from support.machine import servers_in, write


def test_list_json_has_the_documented_fields(mcpctl):
    for scope in ("user", "project", "local"):
        mcpctl("add", "files", "--scope", scope, "--", "npx")
    assert mcpctl("list", "--json").json == [
        {
            "name": "files",
            "scope": "local",
            "path": str(mcpctl.local_file),
            "transport": "stdio",
            "enabled": True,
            "owner": "mcpctl",
            "config": {"command": "npx", "args": [], "env": {}},
            "shadowed_by": ["project", "user"],
            "problems": [],
            "forbidden": None,
            "trusted": True,
            "login": None,
            "active": True,
            "paths": [str(mcpctl.local_file)],
            "origins": {"command": str(mcpctl.local_file)},
        }
    ]
    assert mcpctl("get", "files", "--scope", "user", "--json").json["shadowed_by"] == ["local", "project"]
    assert mcpctl("list").out == "files\tlocal\tstdio\tenabled\tnpx\n"


def test_reading_creates_nothing(mcpctl):
    before = mcpctl.snapshot()
    assert mcpctl("list", "--json").json == []
    assert mcpctl("list").text == ""
    mcpctl("validate")
    mcpctl("remove", "absent")
    assert mcpctl.snapshot() == before


def test_a_patch_merges_and_a_full_entry_inherits_nothing(mcpctl):
    write(mcpctl.user_file, '[mcp_servers]\na = { command = "u", env = { A = "1", B = "2" }, cwd = "x" }\n')
    write(mcpctl.local_file, "[mcp_servers.a]\nenv.B = 3\n")
    assert mcpctl("get", "a", "--json").json["config"]["env"] == {"A": "1", "B": "3"}
    write(mcpctl.project_file, '[mcp_servers.a]\ncommand = "p"\n')
    assert mcpctl("get", "a", "--json").json["config"] == {"command": "p", "args": [], "env": {"B": "3"}}


def test_other_spellings_are_read(mcpctl):
    write(
        mcpctl.user_file,
        '[mcp_servers.a]\ntransport = "Streamable_HTTP"\nurl = "https://h"\nheaders.X = "1"\n'
        "future = 1979-05-27\nn = nan\n"
        'startup_timeout_ms = 1500\nrequest_timeout_ms = 2000\nallow_tools = ["a"]\ndeny_tools = ["b"]\n',
    )
    assert mcpctl("get", "a", "--json").json["config"] == {
        "type": "http",
        "url": "https://h",
        "http_headers": {"X": "1"},
        "startup_timeout_sec": 1.5,
        "tool_timeout_sec": 2,
        "enabled_tools": ["a"],
        "disabled_tools": ["b"],
        "future": "1979-05-27",
        "n": "nan",
    }


def test_the_root_is_found_upwards_and_flags_move_it(mcpctl):
    deep = mcpctl.project / "a" / "b"
    deep.mkdir(parents=True)
    os.chdir(mcpctl.home)
    mcpctl("-C", deep, "add", "one", "--", "x")
    mcpctl("add", "two", "-C", deep, "--config", "other.toml", "--scope", "user", "--", "x")
    assert list(servers_in(mcpctl.local_file)) == ["one"]
    os.environ["MCPCTL_CONFIG"] = str(mcpctl.home / "other.toml")
    assert [server["name"] for server in mcpctl("list", "--json").json] == ["two"]
    mcpctl("-C", "nowhere", "list", code=3)


def test_a_bad_entry_is_listed_and_can_be_removed(mcpctl):
    write(mcpctl.local_file, '[mcp_servers]\n"a b" = { command = "x", args = "y" }\nc = 1\nd.cwd = "."\n')
    assert [server["problems"][0][:19] for server in mcpctl("list", "--json").json] == [
        "args must be a list",
        "must be a table",
        "has neither command",
    ]
    for name in ("a b", "c", "d"):
        mcpctl("remove", name, "--force")
    assert mcpctl.local_file.read_text() == "[mcp_servers]\n"


def test_list_prints_the_rest_beside_a_broken_file(mcpctl):
    mcpctl("add", "a", "--scope", "user", "--", "x")
    write(mcpctl.project_file, "# fine\n[mcp_servers.b\n")
    result = mcpctl("list", "--json", code=5)
    assert [server["name"] for server in result.json] == ["a"]
    assert f"{mcpctl.project_file}:2:15: invalid TOML" in result.err


def test_did_you_mean(mcpctl):
    mcpctl("add", "github", "--", "x")
    assert "Did you mean 'github'?" in mcpctl("get", "GitHb", code=3).err
    assert "Did you mean 'github'?" in mcpctl("disable", "githb", code=3).err
    assert "Did you mean 'list'?" in mcpctl("lsit", code=2).err


def test_git_status_shows_the_project_file_alone(repository):
    for command in ("x", "y"):
        repository("add", "a", "--scope", "project", "--", command)
        repository("add", "b", "--", command)
    assert repository.git("status", "--porcelain", "-uall") == "?? .mcp.toml\n"


def test_git_status_in_a_linked_work_tree_and_a_subfolder(repository):
    repository.git("commit", "-q", "--allow-empty", "-m", "Start")
    repository.git("worktree", "add", "-q", repository.base / "linked")
    write(repository.base / "linked" / "sub [1]" / ".mcp.toml", "")
    os.chdir(repository.base / "linked" / "sub [1]")
    repository("add", "a", "--", "x")
    repository("add", "b", "--", "x")
    assert repository.git("status", "--porcelain", "-uall") == '?? "sub [1]/.mcp.toml"\n'


def test_a_write_that_another_scope_outweighs_says_so(mcpctl):
    mcpctl("add", "a", "--", "x")
    assert "local scope's entry is used instead" in mcpctl("add", "a", "--scope", "user", "--", "y").err
    assert "still in the user scope" in mcpctl("remove", "a").err
