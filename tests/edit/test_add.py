import os

import pytest
from support.machine import servers_in, write


def test_values_are_stored_as_typed(mcpctl):
    args = ["1.10", "--json", r"C:\Users\new", "日本語", "", 'it\'s "x"\n\x1b', "--", "*"]
    mcpctl.spawn("add", "a", "-e", "B64=YWJj==", "--env", "EMPTY=", "--", "npx", *args)
    assert servers_in(mcpctl.local_file) == {
        "a": {"command": "npx", "args": args, "env": {"B64": "YWJj==", "EMPTY": ""}}
    }


def test_every_everyday_key_has_a_flag(mcpctl):
    flags = (
        "--url https://h/sse --transport SSE --bearer-token-env-var T --env-header X-A=A --scopes a,b "
        "--oauth-client-id id --oauth-client-secret ${S} --oauth-callback-port 9 --startup-timeout 2 "
        "--tool-timeout 0.5 --enabled-tools x,y --disabled-tools y --disabled-tools z --approval-mode writes "
        "--tool-name-prefix p --description d --client zed --required --launcher"
    )
    mcpctl("add", "a", "-H", "X-B:  b: c ", *flags.split())
    assert servers_in(mcpctl.local_file)["a"] == {
        "type": "sse",
        "url": "https://h/sse",
        "http_headers": {"X-B": "b: c"},
        "env_http_headers": {"X-A": "A"},
        "bearer_token_env_var": "T",
        "scopes": ["a", "b"],
        "oauth": {"client_id": "id", "client_secret": "${S}", "callback_port": 9},
        "startup_timeout_sec": 2,
        "tool_timeout_sec": 0.5,
        "enabled_tools": ["x", "y"],
        "disabled_tools": ["y", "z"],
        "default_tools_approval_mode": "writes",
        "tool_name_prefix": "p",
        "description": "d",
        "clients": ["zed"],
        "required": True,
        "launcher": True,
    }


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("a", "give a command"),
        ("a --url https://h -- npx", "not both"),
        ("a https://h/mcp extra", "no arguments"),
        ("a --url h/mcp", "http://"),
        ("a.b -- npx", "letters, digits"),
        ("a -e NOVALUE -- npx", "KEY=VALUE"),
        ("a -H X:1 -- npx", "--header is for"),
        ("a -e A=1 --url https://h", "--env is for"),
        ("a --transport sse -- npx", "needs url"),
        ("a --startup-timeout 0 -- npx", "greater than 0"),
        ("a --client emacs -- npx", "no client 'emacs'"),
        ("a npx -y pkg", "go after --"),
        ("a npx pkg --json", "Put mcpctl's flags first"),
        ("a --url https://h --bearer-token-env-var sk-live.1", "not its value"),
    ],
)
def test_bad_usage_names_the_cause_and_writes_nothing(mcpctl, args, message):
    before = mcpctl.snapshot()
    assert message in mcpctl("add", *args.split(), code=2).err
    assert mcpctl.snapshot() == before


def test_add_sets_the_connection_and_keeps_the_rest(mcpctl):
    mcpctl("add", "a", "-e", "A=1", "--startup-timeout", "5", "--", "npx", "one")
    write(mcpctl.local_file, mcpctl.local_file.read_text() + '# why\ndisabled_tools = ["x"]  # risky\n')
    assert mcpctl("add", "a", "--url", "https://h", "--json").outcomes == {"a": ("updated", None)}
    assert mcpctl.local_file.read_text() == (
        '[mcp_servers.a]\nstartup_timeout_sec = 5\n# why\ndisabled_tools = ["x"]  # risky\nurl = "https://h"\n'
    )


def test_a_header_added_by_hand_does_not_follow_to_another_host(mcpctl):
    mcpctl("add", "a", "--url", "https://one")
    write(mcpctl.local_file, mcpctl.local_file.read_text() + 'http_headers = { X = "1" }\n')
    assert mcpctl("add", "a", "--url", "https://one", "--json").outcomes == {"a": ("unchanged", None)}
    assert mcpctl("add", "a", "--url", "https://two", "--json", code=4).outcomes == {
        "a": ("refused", "modified")
    }
    mcpctl("add", "a", "--url", "https://two", "--force")
    assert servers_in(mcpctl.local_file) == {"a": {"url": "https://two"}}


def test_ownership_of_a_hand_written_entry(mcpctl):
    text = "[mcp_servers.a]\ntype = 'STDIO'\ncommand = 'npx'\nargs = []\n"
    write(mcpctl.local_file, text)
    assert mcpctl("add", "a", "--json", "--", "npx").outcomes == {"a": ("unchanged", None)}
    assert mcpctl("get", "a", "--json").json["owner"] is None
    assert mcpctl("add", "a", "--json", "--", "uvx", code=4).outcomes == {"a": ("refused", "not-owned")}
    assert mcpctl("remove", "a", "--json", code=4).outcomes == {"a": ("refused", "not-owned")}
    assert mcpctl.local_file.read_text() == text
    mcpctl("add", "a", "--adopt", "--", "uvx")
    assert mcpctl("get", "a", "--json").json["owner"] == "mcpctl"


def test_another_owner_and_a_hand_edit(mcpctl):
    os.environ["MCPCTL_OWNER"] = "team"
    mcpctl("add", "a", "--", "npx")
    for command in (["add", "a", "--adopt", "--owner", "me", "--", "uvx"], ["remove", "a", "--owner", "me"]):
        assert "belongs to the owner 'team'" in mcpctl(*command, code=4).err
    write(mcpctl.local_file, mcpctl.local_file.read_text().replace("npx", "bunx"))
    assert mcpctl("add", "a", "--json", "--", "npx", code=4).outcomes == {"a": ("refused", "modified")}
    assert mcpctl("remove", "a", "--json").outcomes == {"a": ("removed", None)}


@pytest.mark.parametrize(("answer", "command", "code"), [("y", "uvx", 0), ("n", "npx", 4)])
def test_a_yes_at_the_prompt_overrides(mcpctl, answer, command, code):
    write(mcpctl.local_file, '[mcp_servers.a]\ncommand = "npx"\n')
    terminal = mcpctl.terminal("add", "a", "--", "uvx")
    terminal.expect_exact("[y/N]")
    terminal.sendline(answer)
    assert ("mcpctl sync" in terminal.read()) == (answer == "y")
    assert terminal.wait() == code
    assert servers_in(mcpctl.local_file)["a"]["command"] == command


def test_a_dry_run_prints_a_diff_and_creates_nothing(mcpctl):
    before = mcpctl.snapshot()
    assert mcpctl("add", "a", "--dry-run", "--", "npx").out == (
        f'--- /dev/null\n+++ {mcpctl.local_file}\n@@ -0,0 +1,2 @@\n+[mcp_servers.a]\n+command = "npx"\n'
    )
    report = mcpctl("add", "a", "--dry-run", "--json", "--", "npx").json
    assert report["dry_run"] is True
    assert report["changes"] == [
        {"name": "a", "scope": "local", "path": str(mcpctl.local_file), "action": "added", "reason": None}
    ]
    assert mcpctl.snapshot() == before


@pytest.mark.slow
def test_a_bootstrap_script_run_twice_changes_no_byte(mcpctl):
    script = """set -e
    mcpctl add a --scope user -e 'T=${T}' -- npx -y a
    mcpctl add b --scope project --url https://h/mcp
    printf '[mcp_servers.c]\\ncommand = "uvx"\\n' | mcpctl add-toml - --scope user
    mcpctl disable b
    mcpctl remove gone --all
    """
    mcpctl.execute(["sh", "-c", script]).expect(0)
    by_hand = mcpctl.user_file.read_text().replace("\ncommand", '\ndisabled_tools = ["x"]\ncommand')
    write(mcpctl.user_file, by_hand)
    before = mcpctl.snapshot()
    mcpctl.execute(["sh", "-c", script]).expect(0)
    assert mcpctl.snapshot() == before
    assert [entry["disabled_tools"] for entry in servers_in(mcpctl.user_file).values()] == [["x"], ["x"]]


PRX = """[mcp]
enabled = true

# Reads the wiki.
[mcp.servers.wiki]
transport = "stdio"
command = "npx"  # pinned below
args = [
  "wiki@1",  # not 2
]
allow_tools = ["read"]  # enough
request_timeout_ms = 1500

[mcp.servers.wiki.env]
# The port.
PORT = 8080

[mcp.servers]
# Inline.
small = { url = "https://h", transport = "http", allow_tools = [] }  # beside
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_add_toml_keeps_comments_and_writes_main_spellings(mcpctl, encoding):
    mcpctl("add-toml", "-", stdin=PRX.replace("\n", "\r\n").encode(encoding))
    assert mcpctl.local_file.read_bytes().decode() == (
        '# Reads the wiki.\n[mcp_servers.wiki]\ncommand = "npx"  # pinned below\n'
        'args = [\n  "wiki@1",  # not 2\n]\nenabled_tools = ["read"]  # enough\ntool_timeout_sec = 1.5\n\n'
        '[mcp_servers.wiki.env]\n# The port.\nPORT = "8080"\n\n'
        '# Inline.\n# beside\n[mcp_servers.small]\nurl = "https://h"\n'
    )
    assert set(mcpctl("add-toml", "-", "--json", stdin=PRX).outcomes.values()) == {("unchanged", None)}


MIXED = '[mcp_servers]\ngood.command = "x"\nhalf.args = []\nbad = { command = 1 }\nodd = 3\n'


def test_add_toml_skips_bad_entries_unless_strict(mcpctl):
    mcpctl("add-toml", "-", "--strict", stdin=MIXED, code=5)
    assert not mcpctl.local_file.exists()
    result = mcpctl("add-toml", "-", "--json", stdin=MIXED)
    assert result.outcomes == {
        "good": ("added", None),
        "half": ("skipped", "incomplete"),
        "bad": ("skipped", "invalid"),
        "odd": ("skipped", "invalid"),
    }
    assert "skipped 'bad': command must be a string" in result.err


def test_one_refusal_keeps_add_toml_from_writing(mcpctl):
    write(mcpctl.local_file, '[mcp_servers.b]\ncommand = "mine"\n')
    before = mcpctl.snapshot()
    snippet = '[mcp_servers]\na.command = "x"\nb.command = "y"\n'
    assert mcpctl("add-toml", "-", "--json", stdin=snippet, code=4).outcomes == {
        "a": ("skipped", "held-back"),
        "b": ("refused", "not-owned"),
    }
    assert mcpctl.snapshot() == before


def test_add_toml_reads_a_fenced_block(mcpctl):
    mcpctl("add-toml", "-", stdin='```toml\n[mcp_servers.a]\ncommand = "x"\n```\n')
    assert servers_in(mcpctl.local_file) == {"a": {"command": "x"}}


def test_add_toml_explains_what_it_cannot_read(mcpctl):
    assert "no such file" in mcpctl("add-toml", "nowhere.toml", code=3).err
    assert "mcpctl import" in mcpctl("add-toml", "-", stdin='{"mcpServers": {}}', code=5).err
    assert "declares no servers" in mcpctl("add-toml", "-", stdin="[servers.a]\n", code=5).err
    assert "stdin:2:" in mcpctl("add-toml", "-", stdin="[mcp_servers.a]\ncommand = npx\n", code=5).err
