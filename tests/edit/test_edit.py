import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from support.clients import entries, user_file
from support.machine import servers_in, write

TEXT = (
    '# top\r\n\r\n# why a\r\n[mcp_servers.a]\r\ncommand = "npx"\r\n\r\n[mcp_servers.z]\r\ncommand = "npx"\r\n'
)
EDITOR = """
import pathlib, sys
copy = pathlib.Path(sys.argv[1])
text = copy.read_bytes().decode()
print(repr(text))
copy.write_bytes(({expression}).encode())
"""


@pytest.fixture
def typing(mcpctl):
    """Sets an editor that shows the text, and puts what an expression makes of it in its place."""

    def set_editor(expression):
        script = write(mcpctl.base / "my editor.py", EDITOR.format(expression=expression))
        os.environ.update(EDITOR="false", VISUAL=shlex.join([sys.executable, str(script)]))

    os.environ["TMPDIR"] = str(mcpctl.base)
    return set_editor


def kept_text(result):
    return Path(re.search(r"kept in (.*)", result.err)[1]).read_text()


def test_an_entry_is_edited_alone_and_saved_as_typed(mcpctl, typing):
    write(mcpctl.project_file, "\ufeff" + TEXT)
    mcpctl("trust", "a", "--yes")
    typing("""text + "args  =  ['x'] # typed" """)
    assert repr('# why a\r\n[mcp_servers.a]\r\ncommand = "npx"\r\n') in mcpctl.spawn("edit", "a").out
    expected = TEXT.replace('"npx"\r\n', "\"npx\"\r\nargs  =  ['x'] # typed\r\n", 1)
    assert mcpctl.project_file.read_bytes().decode() == "\ufeff" + expected
    assert [(each["trusted"], each["owner"]) for each in mcpctl("list", "--json").json] == [
        (True, None),
        (False, None),
    ]
    assert not list(mcpctl.base.glob("mcpctl-*"))
    mcpctl("undo")
    assert mcpctl.project_file.read_bytes().decode() == "\ufeff" + TEXT


@pytest.mark.parametrize(
    ("addition", "code", "said"),
    [
        ("args = [", 5, "mcp.toml:"),
        ('args = "x"', 5, "z: args must be a list"),
        ('[mcpctl]\\nclients = "x"', 5, "clients must be a list"),
        ('[mcp_servers."a b"]\\ncommand = "x"', 5, "a new name"),
        ('env.API_KEY = "hunter2"', 4, "a secret"),
        ('# token = "ghp_0123456789abcdefgh"', 4, "in a comment"),
    ],
)
def test_what_cannot_be_saved_is_kept(mcpctl, typing, addition, code, said):
    write(mcpctl.project_file, TEXT)
    typing(f"text + '{addition}'")
    result = mcpctl.spawn("edit", code=code)
    assert said in result.err and addition[-8:] in kept_text(result)
    assert mcpctl.project_file.read_bytes().decode() == TEXT


def test_a_terminal_offers_to_edit_again(mcpctl, typing):
    mcpctl("add", "a", "--", "x")
    typing("""text.replace("= [", '= ["y"]') if "= [" in text else text + "args = [" """)
    terminal = mcpctl.terminal("edit", "a")
    terminal.expect_exact("Edit it again? [Y/n]")
    terminal.sendline("")
    terminal.read()
    assert terminal.wait() == 0 and servers_in(mcpctl.local_file) == {"a": {"command": "x", "args": ["y"]}}
    mcpctl("add", "a", "--", "z")  # That was no hand edit.


def test_a_change_by_another_program_meanwhile_is_not_overwritten(mcpctl, typing):
    write(mcpctl.user_file, TEXT)
    typing(f"[pathlib.Path({str(mcpctl.user_file)!r}).write_text('# theirs'), text + '# mine'][1]")
    assert "# mine" in kept_text(mcpctl.spawn("edit", code=4))
    assert mcpctl.user_file.read_text() == "# theirs"


@pytest.mark.slow
def test_comments_settings_and_a_broken_file_can_be_edited_and_undone(mcpctl, typing):
    for before, expression in (
        (TEXT, "text + '# only this'"),
        (TEXT, "text + '[mcpctl]\\nclients = []'"),
        (TEXT + "oops", "text[:-4]"),
    ):
        write(mcpctl.project_file, before)
        typing(expression)
        mcpctl.spawn("edit")
        assert mcpctl.project_file.read_bytes().decode() != before
        assert not any(each["trusted"] for each in mcpctl("list", "--json").json)
        mcpctl("undo")
        assert mcpctl.project_file.read_bytes().decode() == before


@pytest.mark.slow
def test_a_new_entry_is_trusted_unless_it_may_be_an_untrusted_one(mcpctl, typing):
    write(mcpctl.project_file, TEXT)
    typing("""text + '[mcp_servers.new]\\ncommand = "x"\\n'""")
    mcpctl.spawn("edit")
    typing("text.replace('.z]', '.renamed]')")
    mcpctl.spawn("edit")
    assert [each["name"] for each in mcpctl("list", "--json").json if each["trusted"]] == ["new"]


@pytest.mark.slow
def test_nothing_is_written_without_an_editor_a_change_or_a_clean_exit(mcpctl, typing):
    assert "EDITOR" in mcpctl.spawn("edit", code=2).err
    typing("text")
    assert "Nothing was changed" in mcpctl.spawn("edit", "--scope", "user").err
    typing("[copy.write_text('# half'), sys.exit(1)]")
    assert kept_text(mcpctl.spawn("edit", code=1)) == "# half"
    assert not mcpctl.user_file.exists() and not mcpctl.local_file.exists()


def test_get_prints_what_add_toml_takes(mcpctl):
    write(mcpctl.user_file, TEXT.replace('"npx"', '"npx"\r\nenv.A = "${A}"'))
    mcpctl("set", "a", "cwd=sub", "-s", "local")
    printed = mcpctl("get", "a", "--toml").out
    assert printed == '# why a\n[mcp_servers.a]\ncommand = "npx"\nenv.A = "${A}"\ncwd = "sub"\n'
    mcpctl("add-toml", "-", "-s", "project", stdin=printed)
    assert mcpctl.project_file.read_text() == printed

    mcpctl("set", "z", "env.API_KEY=hunter2", "--allow-inline-secrets")
    masked = mcpctl("get", "z", "--toml")
    assert "hunter2" not in masked.text and "hunter2" in mcpctl("get", "z", "--toml", "--show-secrets").out
    assert "placeholder" in mcpctl("add-toml", "-", stdin=masked.out).err


def test_a_new_header_is_a_rename_that_leaves_the_patches(mcpctl, typing):
    write(user_file("vscode"), {"servers": {"a": {"command": "x", "dev": {"watch": "*"}}}})
    mcpctl("import", "--all")
    mcpctl("disable", "a", "-s", "local")
    typing("text.replace('.a]', '.b]')")
    assert "still patches 'a'" in mcpctl.spawn("edit", "a").err
    mcpctl("sync")
    assert entries("vscode") == {"b": {"command": "x", "dev": {"watch": "*"}}}
