import json
import os
import shlex

import pexpect
import pytest
from support.machine import MCPCTL, PATIENCE, servers_in, write

TOY = {"command": "toy"}


@pytest.mark.parametrize(
    "snippet",
    [
        '{\n  ...\n  "toy": {"command": "toy"},\n  ...\n}',
        '...\n"toy": {"command": "toy", ...}\n…',
        '{..., "mcpServers": {"other": { ... }, "toy": {"command": "toy"}, "...": "..."}, "theme": ...}',
        '{"mcpServers": {\n// ...\n"toy": {"command": "toy"}\n...\n}}',
        '...\n[mcp_servers.toy]\ncommand = "toy"\n...\n',
        '[[mcp_servers]]\nname = "toy"\ncommand = "toy"',
        '[[mcp.servers]]\nname = "toy"\ncommand = "toy"',
        '[{"name": "toy", "command": "toy"}, ...]',
        '{"mcpServers": [{"name": "toy", "command": "toy"}]}',
        '{"name": "toy", "command": "toy"}',
        '"amp.mcpServers": {"toy": {"command": "toy"}}',
        '{"editor.tabSize": 2, "mcp.servers": {"toy": {"type": "stdio", "command": "toy"}}}',
        '{"augment.advanced": {"mcpServers": [{"name": "toy", "command": "toy"}]}}',
        "name: Mine\nschema: v1\nmcpServers:\n  - name: toy\n    command: toy\n  - uses: some/block\n",
        "  - name: toy\n    command: toy\n",
    ],
    ids=range(15),
)
def test_what_a_readme_shows_is_read(mcpctl, snippet):
    mcpctl("import", "-", stdin=snippet)
    assert servers_in(mcpctl.local_file) == {"toy": TOY}


def test_an_ellipsis_in_a_string_stays_and_one_for_a_value_is_pointed_out(mcpctl):
    said = mcpctl("import", "-", stdin='{"a": {"command": "go", "args": ["./...", ...]}}').err
    assert servers_in(mcpctl.local_file)["a"]["args"] == ["./...", "..."] and "'a' (... in args)" in said


def test_an_entry_gets_the_name_that_is_given(mcpctl):
    assert "--name" in mcpctl("import", "-", stdin=json.dumps(TOY), code=5).err
    mcpctl("import", "-", "--name", "a", stdin=json.dumps(TOY | {"env": {"url": "u"}}))
    mcpctl("add-json", "b", json.dumps({"type": "http", "url": "https://h", "headers": {"A": "1"}}))
    mcpctl("add-json", "c", "-", stdin=json.dumps({"mcpServers": {"theirs": TOY}}))
    two = json.dumps({"x": TOY, "y": {"command": "y"}})
    mcpctl("import", "-", "--name", "d", stdin=two, code=2)
    mcpctl("import", "-", "--name", "d", "--only", "y", stdin=two)
    assert servers_in(mcpctl.local_file) == {
        "a": TOY | {"env": {"url": "u"}},
        "b": {"url": "https://h", "http_headers": {"A": "1"}},
        "c": TOY,
        "d": {"command": "y"},
    }


@pytest.mark.parametrize(
    ("text", "code"),
    [("file.json", 2), ("{", 5), ("{}", 2), ('{"command": 1}', 5), ('[{"command": "x"}]', 5)],
)
def test_bad_json_adds_nothing(mcpctl, text, code):
    mcpctl("add-json", "a", text, code=code)
    assert not mcpctl.local_file.exists()


def test_a_url_follows_the_name(mcpctl):
    mcpctl("add", "-t", "http", "a", "https://h/mcp", "-H", "X: 1")
    assert "mended 'b'" in mcpctl("add", "b", "https://h/sse?x=1").err
    assert "mcpctl set c type=sse" in mcpctl("add", "c", "https://h/sse", "--transport", "http").err
    assert servers_in(mcpctl.local_file) == {
        "a": {"url": "https://h/mcp", "http_headers": {"X": "1"}},
        "b": {"type": "sse", "url": "https://h/sse?x=1"},
        "c": {"url": "https://h/sse"},
    }


@pytest.mark.parametrize("how", ["add", "import"])
@pytest.mark.parametrize(
    ("entry", "mended"),
    [
        ({"command": "npx -y 'a b'", "args": ["c"]}, {"command": "npx", "args": ["-y", "a b", "c"]}),
        ({"command": "py C:\\a\\b.py"}, {"command": "py", "args": ["C:\\a\\b.py"]}),
        (
            {"command": "B=2", "args": ["x", "y"], "env": {"A": "1"}},
            {"command": "x", "args": ["y"], "env": {"A": "1", "B": "2"}},
        ),
        ({"command": "B=2 x y"}, {"command": "x", "args": ["y"], "env": {"B": "2"}}),
        ({"command": "x", "args": ["--in=$HOME/a"]}, {"args": ["--in=${HOME}/a"]}),
        ({"command": "x", "env": {"A": "Bearer $TOKEN"}}, {"env": {"A": "Bearer ${TOKEN}"}}),
        ({"command": "x", "args": ["X:${TEAM}"], "env": {"TEAM": "blue"}}, {"args": ["X:$${TEAM}"]}),
        ({"command": "docker", "args": ["run", "-e", "A", "--env=B", "-e", "C=1"]}, {"env_vars": ["A", "B"]}),
        ({"command": "C:\\Program Files\\x.exe"}, {}),
        ({"command": "/Applications/My App.app/x"}, {}),
        ({"command": "sh", "args": ["-c", "x $HOME"]}, {}),
        ({"command": "x", "env": {"A": "pa$SW0RD", "B": "$5"}}, {}),
        ({"command": "x", "args": ["${A}"], "env": {"A": "${A}"}}, {}),
        ({"command": "docker", "args": ["run", "-e", "A"], "env": {"A": "1"}}, {}),
    ],
    ids=range(14),
)
def test_add_and_import_mend_alike(mcpctl, how, entry, mended):
    env = [f"-e{name}={value}" for name, value in entry.get("env", {}).items()]
    line = ["add", "a", *env, "--", entry["command"], *entry.get("args", [])]
    line = line if how == "add" else ["add-json", "a", json.dumps(entry)]
    said = mcpctl(*line).err
    assert servers_in(mcpctl.local_file)["a"] == entry | mended
    assert "mended 'a'" in said if mended else said == ""
    assert mcpctl(*line).err == ""


def test_a_variable_that_a_client_froze_reaches_the_server(mcpctl, plain):
    command, *args = plain("probe").command
    entry = {"command": command, "args": [*args, "${OWN}"], "env": {"REGION": "${REGION}", "OWN": "1"}}
    write(mcpctl.home / ".config/Claude/claude_desktop_config.json", {"mcpServers": {"a": entry}})
    assert "mended 'a' ($REGION)" in mcpctl("import", "--all").err
    os.environ["REGION"] = "north"
    seen = json.loads(mcpctl("call", "a", "report").out)
    assert (seen["env"]["REGION"], seen["args"]) == ("north", ["${OWN}"])
    assert mcpctl("add", "typed", "-e", "A=$${A}", "--", "x").err == ""


@pytest.mark.parametrize(
    ("entry", "said", "is_finding"),
    [
        ({"command": "cd /srv && x"}, "a whole line", True),
        ({"command": "ssh", "args": ["host", "~/a"]}, "~ is plain text in 'a' (args)", False),
        ({"command": "x", "env": {"A": "~/a"}}, "~ is plain text in 'a' (env.A)", False),
    ],
)
def test_what_cannot_be_mended_is_pointed_out(mcpctl, entry, said, is_finding):
    assert said in mcpctl("add-json", "a", json.dumps(entry)).err
    assert servers_in(mcpctl.local_file)["a"] == entry
    mcpctl("validate", "--strict", code=5 if is_finding else 0)


@pytest.mark.parametrize(
    "value",
    [
        *("YOUR_API_KEY", "<token>", "<YOUR-KEY>", "your-api-key-here", "sk-your-openai-key", "API_KEY_HERE"),
        *("ghp_xxxxxxxxxxxxxxxxxxxx", "REPLACE_ME", "xxx", "***", "sk-...", "{{API_KEY}}", "[your-token]"),
        *(
            "yourpassword",
            "ntn_****",
            "[YOUR KEY]",
            "/Users/username/key",
            "Bearer <token>",
            "Your API key here",
        ),
        *("[API_KEY]", "{api_key}", "(token)", "<<token>>", "**YOUR_KEY**", "*your-key*", "__API_KEY__"),
        *(
            "{{ token }}",
            "«api key»",
            "PASTE_TOKEN",
            "[insert token here]",
            "sk-<your key>",
            "<user>:<password>",
        ),
        *(
            '{"Authorization": "Bearer ntn_****", "Notion-Version": "2022-06-28"}',
            '{"key": "YOUR_KEY"}',
        ),
    ],
)
def test_a_placeholder_is_no_secret_and_validate_finds_it(mcpctl, value):
    said = mcpctl("add-json", "a", json.dumps(TOY | {"env": {"API_KEY": value}}), "-s", "project").err
    assert "placeholder" in said and "secret" not in said
    assert mcpctl("get", "a", "--json").json["config"]["env"]["API_KEY"] == value
    assert "env.API_KEY has the placeholder" in mcpctl("validate", "--strict", code=5).err
    mcpctl("validate")


@pytest.mark.parametrize(
    "value",
    [
        "know-your-customer",
        "<b>bold</b>",
        "(?P<name>x)",
        "{{.ID}}",
        "./...",
        "Your task is hard",
        "$<HOME>",
        "a<b>c",
        "**/*secret*",
        "/items/{id}",
        "check(password)",
        "[dev]",
    ],
)
def test_what_only_looks_like_a_placeholder_is_none(mcpctl, value):
    assert mcpctl("add", "a", "--", "x", value).err == ""


@pytest.mark.parametrize(
    "value",
    [
        "changeme",
        "x9-your-key-Zq81",
        "a1 <b> c2",
        "9[key]x",
        '{"a": "<id>", "b": "Zq81xP0aL7wK3"}',
        "Qxxxx81",
    ],
)
def test_a_secret_with_such_a_word_in_it_stays_masked(mcpctl, value):
    assert mcpctl("add", "a", "-e", f"PASSWORD={value}", "--", "x").err == ""
    assert mcpctl("get", "a", "--json").json["config"]["env"] == {"PASSWORD": "***"}


@pytest.mark.parametrize("how", ["add", "import"])
def test_a_terminal_asks_for_the_values(mcpctl, how):
    entry = {"command": "x", "args": ["/path/to/notes", "<port>"], "env": {"API_KEY": "YOUR_API_KEY"}}
    line = ["add", "a", "-e", "API_KEY=YOUR_API_KEY", "--", "x", *entry["args"]]
    terminal = mcpctl.terminal(*(line if how == "add" else ["add-json", "a", json.dumps(entry)]))
    for prompt, answer in (("(Enter", "/srv"), ("(Enter", ""), ("(hidden", "hunter2")):
        terminal.expect_exact(f"Your value {prompt}")
        terminal.expect_exact("): ")
        terminal.sendline(answer)
    assert "hunter2" not in terminal.read()
    assert servers_in(mcpctl.local_file)["a"] == entry | {
        "args": ["/srv", "<port>"],
        "env": {"API_KEY": "${secret:a.API_KEY}"},
    }
    assert (
        json.loads((mcpctl.state / "credentials.json").read_text())["secrets"]["a.API_KEY"]["value"]
        == "hunter2"
    )


def test_a_terminal_asks_about_what_was_piped_in(mcpctl):
    snippet = write(mcpctl.base / "snippet", {"a": {"command": "x", "args": ["<port>"]}})
    line = f"cat {shlex.quote(str(snippet))} | {shlex.join(MCPCTL)} import -"
    terminal = pexpect.spawn("sh", ["-c", line], encoding="utf-8", timeout=PATIENCE)
    terminal.expect_exact("Enter leaves it): ")
    terminal.sendline("80")
    terminal.read()
    assert servers_in(mcpctl.local_file)["a"]["args"] == ["80"]


def test_a_placeholder_in_a_secrets_place_is_asked_for_hidden(mcpctl):
    headers = '{"Authorization": "Bearer ntn_****"}'
    terminal = mcpctl.terminal("add-json", "a", json.dumps(TOY | {"env": {"HEADERS": headers}}))
    terminal.expect_exact("Your value (hidden")
    terminal.expect_exact("): ")
    terminal.sendline("hunter2")
    terminal.read()
    assert servers_in(mcpctl.local_file)["a"]["env"] == {
        "HEADERS": headers.replace("ntn_****", "${secret:a.HEADERS}")
    }


@pytest.mark.parametrize("table", ["mcpServers", "servers", "mcp_servers", "context_servers"])
def test_the_shape_is_found_whatever_the_syntax(mcpctl, table):
    as_json = json.dumps({table: [{"name": "a", "command": "toy"}]})
    as_toml, as_yaml = f'[[{table}]]\nname = "b"\ncommand = "toy"', f"{table}:\n- name: c\n  command: toy\n"
    for text in (as_json, as_toml, as_yaml):
        mcpctl("import", "-", stdin=text)
    assert servers_in(mcpctl.local_file) == dict.fromkeys("abc", TOY)


def test_continues_secrets_and_headers_are_read(mcpctl):
    text = "- name: a\n  url: https://h\n  requestOptions:\n    headers:\n      X: ${{ secrets.KEY }}\n"
    assert "not stored yet: KEY" in mcpctl("import", "-", stdin=text).err
    assert servers_in(mcpctl.local_file)["a"]["http_headers"] == {"X": "${secret:KEY}"}


def test_servers_under_another_clients_key_are_found_and_left_there(mcpctl):
    file = write(mcpctl.project / ".github/mcp.json", {"servers": {"a": TOY | {"args": ["${env:A}"]}}})
    mcpctl("import", "--client", "copilot")
    assert servers_in(mcpctl.project_file) == {"a": TOY | {"args": ["${A}"]}}
    mcpctl("trust", "a", "--yes")
    mcpctl("sync", "--client", "copilot")
    assert list(json.loads(file.read_text())) == ["servers", "mcpServers"]
    assert "added" not in mcpctl("import", "--client", "copilot").text


def test_a_word_of_yaml_keeps_its_spelling(mcpctl):
    text = (
        "mcpServers:\n  a:\n    command: toy\n    args: [1.10, 0x1F, true]\n    env: {V: 1.10, TO: +4915}\n"
    )
    mcpctl("import", "-", stdin=text + "    tool_timeout_sec: 1.50\n")
    expected = {
        "args": ["1.10", "0x1F", "true"],
        "env": {"V": "1.10", "TO": "+4915"},
        "tool_timeout_sec": 1.5,
    }
    assert servers_in(mcpctl.local_file)["a"] == TOY | expected


@pytest.mark.parametrize(
    ("client", "file", "text"),
    [
        ("goose", ".config/goose/config.yaml", "extensions: null  # None yet.\nmode: auto\n"),
        ("goose", ".config/goose/config.yaml", "extensions: ~\n"),
        ("cursor", ".cursor/mcp.json", '{"mcpServers": null}\n'),
    ],
)
def test_a_table_that_is_null_is_empty(mcpctl, client, file, text):
    file = write(mcpctl.home / file, text)
    assert "no servers" in mcpctl("import", "--client", client).err
    mcpctl("import", file)
    mcpctl("add", "a", "-s", "user", "--", "toy")
    mcpctl("sync", "--client", client)
    assert "toy" in file.read_text() and ("# None yet." in text) == ("# None yet." in file.read_text())
    mcpctl("undo")
    assert file.read_text() == text


HOME = "${HOME:-${USERPROFILE}}"


@pytest.mark.parametrize(
    ("line", "mended"),
    [
        ("toy ~/a --dir=~/b a~/c", f"{HOME}/a --dir={HOME}/b a~/c"),
        ("docker run -v ~/a:/a notes ~/b", f"run -v {HOME}/a:/a notes ~/b"),
        ("toy ${CLAUDE_PROJECT_DIR}/a ${CLAUDE_PROJECT_DIR:-.}", "${workspaceFolder}/a ${workspaceFolder}"),
    ],
)
def test_the_home_and_the_project_are_named_for_every_client(mcpctl, line, mended):
    command, *args = line.split()
    assert "mended 'a'" in mcpctl("add-json", "a", json.dumps({"command": command, "args": args})).err
    assert servers_in(mcpctl.local_file)["a"]["args"] == mended.split()


def test_a_server_gets_the_home_for_a_tilde(mcpctl, plain):
    command, *args = plain("probe").command
    mcpctl("add-json", "a", json.dumps({"command": command, "args": [*args, "~/notes"]}))
    assert json.loads(mcpctl("call", "a", "report").out)["args"] == [f"{mcpctl.home}/notes"]


@pytest.mark.parametrize(
    ("line", "declared"),
    [
        ("cmd|/c|npx|-y|server", "npx|-y|server"),
        ("C:\\Windows\\System32\\CMD.EXE|/d|/s|/C|npx -y server", "npx|-y|server"),
        ("cmd|/c|C:\\my tools\\server.cmd", "C:\\my tools\\server.cmd"),
        ("cmd /c npx|server", "npx|server"),
        ("cmd|/c|cd|/d|C:\\x|&&|node|index.js", None),
        ("cmd|/c|set A=b", None),
        ("cmd|/c|npx|server|%USERPROFILE%", None),
        ("cmd|/c|npx.cmd|server", "npx.cmd|server"),
        ("cmd|/c|of-the-project.cmd", None),
        ("cmd|/k|npx", None),
        ("cmd|/c", None),
    ],
)
def test_cmd_is_taken_off_where_it_only_starts_a_program(mcpctl, line, declared):
    command, *args = line.split("|")
    mcpctl("import", "-", stdin=json.dumps({"mcpServers": {"a": {"command": command, "args": args}}}))
    entry = servers_in(mcpctl.local_file)["a"]
    assert "|".join([entry["command"], *entry.get("args", [])]) == (declared or line)


@pytest.mark.parametrize(("scope", "command"), [("project", "npx"), ("user", "cmd")])
def test_add_keeps_cmd_out_of_the_teams_file(mcpctl, scope, command):
    mcpctl("add", "a", "--scope", scope, "--", "cmd", "/c", "npx", "server")
    assert mcpctl("get", "a", "--json").json["config"]["command"] == command


def test_a_windows_variable_before_a_path_becomes_a_reference(mcpctl):
    mcpctl("add", "a", "--", "x", "--in=%APPDATA%\\x", "%ERROR%", "%C3%A9/")
    assert servers_in(mcpctl.local_file)["a"]["args"] == ["--in=${APPDATA}\\x", "%ERROR%", "%C3%A9/"]
    assert "%NAME% is plain text in 'a' (cwd)" in mcpctl("set", "a", "cwd=%USERPROFILE%\\x").err


def test_a_path_whose_backslashes_were_escapes_is_pointed_out(mcpctl):
    said = mcpctl("add-json", "a", r'{"command": "python", "args": ["C:\tools\new.py"]}').err
    assert "read as an escape in a path of 'a' (args)" in said
