"""The command lines that READMEs give."""

import pytest
from support.machine import servers_in, write

NPX = {"command": "npx", "args": ["-y", "notes"]}
URL = {"url": "https://h/mcp"}


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("claude mcp add notes -- npx -y notes", NPX),
        (
            "# Once:\n$ claude mcp add notes \\\r\n  -e A=1 B=2 -- npx -y notes  # That is all",
            NPX | {"env": {"A": "1", "B": "2"}},
        ),
        (
            "claude mcp add notes docker run -i -e A=1 notes",
            {"command": "docker", "args": ["run", "-i", "-e", "A=1", "notes"]},
        ),
        (
            'claude mcp add --transport http notes https://h/mcp -H "Authorization: Bearer $TOKEN"',
            URL | {"http_headers": {"Authorization": "Bearer ${TOKEN}"}},
        ),
        ("claude mcp add notes\xa0-- npx -y\xa0notes\r", NPX),
        (r'claude mcp add notes -- C:\a\b.exe "D:\c d"', {"command": "C:\\a\\b.exe", "args": ["D:\\c d"]}),
        ("claude mcp add --env A=1 B=2 -t stdio notes -- npx -y notes", NPX | {"env": {"A": "1", "B": "2"}}),
        (
            'claude mcp add -H "A: 1" "B: 2" -t http notes https://h/mcp',
            URL | {"http_headers": {"A": "1", "B": "2"}},
        ),
        (
            "claude mcp add notes -e KEY=<your api key> T=$env:T -- x <a folder> $PWD",
            {
                "command": "x",
                "args": ["<a folder>", "${workspaceFolder}"],
                "env": {"KEY": "<your api key>", "T": "${T}"},
            },
        ),
        ("claude mcp add -t sse notes https://h/mcp", URL | {"type": "sse"}),
        (
            "claude mcp add notes https://h/mcp --client-id me --callback-port=80",
            URL | {"oauth": {"client_id": "me", "callback_port": 80}},
        ),
        ("""claude mcp add-json notes '{\n"command": "npx",\n"args": ["-y", "notes"]}'""", NPX),
        ("codex mcp add notes --env A=1 -- npx -y notes", NPX | {"env": {"A": "1"}}),
        (
            "codex mcp add notes --url https://h/mcp --bearer-token-env-var T",
            URL | {"bearer_token_env_var": "T"},
        ),
        (
            "gemini mcp add notes npx -y notes --exclude-tools a,b --timeout 5000",
            NPX | {"disabled_tools": ["a", "b"], "tool_timeout_sec": 5},
        ),
        ('copilot mcp add notes --tools "" -- npx -y notes', NPX | {"enabled_tools": []}),
        ("""code --add-mcp '{"name":"notes","command":"npx","args":["-y","notes"]}'""", NPX),
        (r'code-insiders --add-mcp "{\"name\":\"notes\",\"url\":\"https://h/mcp\"}"', URL),
        (
            "A=1 docker run -it --rm -e A -v $(pwd):/in example.com/team/notes:2 --fast",
            {
                "command": "docker",
                "args": [
                    "run",
                    "-i",
                    "--rm",
                    "-e",
                    "A",
                    "-v",
                    "${workspaceFolder}:/in",
                    "example.com/team/notes:2",
                    "--fast",
                ],
                "env": {"A": "1"},
            },
        ),
    ],
    ids=range(19),
)
def test_a_line_becomes_the_entry_that_it_means(mcpctl, line, entry):
    assert "not carried" not in mcpctl("import", "-", stdin=line).err
    assert servers_in(mcpctl.local_file) == {"notes": entry}


def test_toml_with_a_server_called_docker_is_no_command_line(mcpctl):
    mcpctl("import", "-", stdin='docker = { command = "x" }')
    assert servers_in(mcpctl.local_file) == {"docker": {"command": "x"}}


def test_several_lines_are_read_and_what_is_not_carried_is_named(mcpctl):
    said = mcpctl(
        "import", "-", stdin="gemini mcp add a x --trust\n\nclaude mcp add b y && codex mcp add c -- z\n"
    ).err
    assert list(servers_in(mcpctl.local_file)) == ["a", "b", "c"] and "'a' (trust)" in said


def test_a_lines_scope_counts_unless_another_is_given_or_a_repository_says_it(repository):
    repository("import", "-", stdin="claude mcp add a -s user x")
    repository("import", "-", "--scope", "project", stdin="claude mcp add b -s user y")
    write(repository.project / "setup.sh", "claude mcp add c -s user z")
    repository.git("add", "setup.sh")
    repository("import", "setup.sh")
    files = repository.user_file, repository.project_file, repository.local_file
    assert [list(servers_in(file)) for file in files] == [["a"], ["b"], ["c"]]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("claude mcp add --new-option x a -- y", "cannot tell what --new-option means"),
        ("claude mcp add a", "takes a name, and then"),
        ("claude mcp add a https://h extra", "takes a name, and then"),
        ("claude mcp add a -e A -- x", "lacks its ="),
        ("claude mcp add a -s", "lacks its value"),
        ("claude mcp add a -s all x", "its scope must be"),
        ("claude mcp add a -- 'x", "No closing quotation"),
        ("claude mcp add a -e T=$(cat token) -- x", "only a shell"),
        ("claude mcp add a -- x | y", "only a shell"),
        ("claude mcp add a x\nrm -r b", "adds no server"),
        ("claude mcp add a x\ncodex mcp add a -- y", "several lines for one name"),
        ("docker run -d -p 80:80 notes", "Add the URL"),
        ("docker run -i --new-option x notes", "cannot tell what --new-option means"),
        ('{"mcpServers": {"a": {"command": 1}, "b": {"url": "ws://h", "type": "ws"}}}', "nothing of stdin"),
        ("npx -y notes", "mcpctl add NAME -- COMMAND"),
        ("claude mcp add KEY=secret a -- x", "takes a name, and then"),
        pytest.param("claude mcp add a -- x " + "y" * 20_000, "over the limit", id="long"),
        (" \n", "stdin is empty"),
    ],
)
def test_an_import_of_nothing_fails(mcpctl, text, told):
    assert told in mcpctl("import", "-", stdin=text, code=5).err
    assert not mcpctl.local_file.exists()
