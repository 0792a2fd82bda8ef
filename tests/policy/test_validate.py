import jsonschema
import pytest
import tomli
from support.machine import write


def test_warnings_name_the_line_and_the_nearest_key(mcpctl):
    write(mcpctl.project_file, '[mcpctl]\naudit_log = false\n\n[mcp_servers.a]\ncommand = "x"\narg = []\n')
    result = mcpctl("validate")
    assert f"{mcpctl.project_file}:4: a: unknown key 'arg'. Did you mean 'args'?" in result.err
    assert "audit_log is ignored here" in result.err
    assert mcpctl("validate", "--strict", "--json", code=5).json["valid"] is False


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[mcp_servers.a]\ncommand = "x"\nurl = "http://h"', "both command and url"),
        ('[mcp_servers.a]\ncommand = "https://h"', "command is a URL"),
        ('[mcp_servers.a]\ncommand = "${input:x}"', "starts no reference"),
        ('[mcp_servers.a]\ncommand = "x"\nenabled = "false"', "true or false"),
        ('[mcp_servers.a]\ncommand = "x\\u0000"', "NUL"),
        ('[[mcp_servers]]\ncommand = "x"', "must be a table"),
        ("[mcpctl]\nclients = [1]", "clients.0 must be"),
        ('a = "C:\\Users"', "backslash twice"),
        ("a = \u201cx\u201d", "typographic quote"),
        ("a =\u00a01", "U+00A0"),
        ("<<<<<<< HEAD\n", "merge conflict"),
    ],
)
def test_errors(mcpctl, text, message):
    write(mcpctl.user_file, text)
    [finding] = [f for f in mcpctl("validate", "--json", code=5).json["findings"] if f["level"] == "error"]
    assert message in finding["message"]


def test_a_shadowed_entry_is_checked_too(mcpctl):
    write(mcpctl.user_file, "[mcp_servers.a]\ncommand = 1\n")
    mcpctl("add", "a", "--", "x")
    assert str(mcpctl.user_file) in mcpctl("validate", code=5).err


def test_the_schema_takes_what_mcpctl_takes(mcpctl):
    schema = mcpctl("schema").json
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    good = 'a = { command = "x", env.N = 1, type = "STDIO", deny_tools = [] }\nb.enabled = false'
    assert validator.is_valid(tomli.loads(f'mcpctl.clients = ["zed"]\n[mcp_servers]\n{good}'))
    for bad in ('args = "x"', 'type = "ws"', "oauth.callback_port = 0", 'command = "x"\nurl = "y"'):
        assert not validator.is_valid(tomli.loads(f"[mcp_servers.a]\n{bad}"))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_syntax_error_has_its_line_column_and_cause(mcpctl, newline, mark):
    write(mcpctl.user_file, mark + "# one\n# two\nkey = \u201cx\u201d\n".replace("\n", newline))
    [finding] = mcpctl("validate", "--json", code=5).json["findings"]
    assert (finding["line"], finding["column"]) == (3, 7)
    assert finding["message"] == "invalid TOML: Invalid value. That is a typographic quote. Type a plain one."


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_a_byte_that_is_no_utf_8_has_its_line(mcpctl, mark):
    write(mcpctl.user_file, mark + b"# one\n#\xe9\n")
    [finding] = mcpctl("validate", "--json", code=5).json["findings"]
    assert (finding["line"], finding["message"]) == (2, "not valid UTF-8. Save it again as UTF-8.")


def test_a_client_of_a_later_version_is_only_a_warning(mcpctl):
    ids = '["cursor", "from-the-future"]'
    write(mcpctl.user_file, 'mcpctl.client_paths.from-the-future = "~/x"\n')
    write(mcpctl.project_file, f'mcpctl.clients = {ids}\n[mcp_servers.a]\ncommand = "x"\nclients = {ids}\n')
    mcpctl("trust", "a", "--yes")
    assert mcpctl("validate").err.count("knows no client 'from-the-future'") == 3
    assert mcpctl("sync").err.count("knows no client 'from-the-future'") == 1
    assert '"a"' in (mcpctl.project / ".cursor/mcp.json").read_text()
