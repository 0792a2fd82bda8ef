"""What is typed, pasted or piped in gives a valid entry, or an error and no change."""

import json
import shlex

from hypothesis import given
from hypothesis import strategies as st
from support.machine import servers_in, write
from support.mutations import SIGNS, bytes_like, data_like, fewer_examples, json_like, texts_like
from support.registry import npm_package, server_json

from mcpctl import shell
from mcpctl.config.entries import check_config
from mcpctl.config.packages import package_of
from mcpctl.config.pins import Pin, pinned
from mcpctl.edit.mending import mended
from mcpctl.policy.pitfalls import words_of

DECLARED = (
    '# Mine.\n[mcp_servers.s]\ncommand = "x" # why\nargs = ["a"]\n\n[mcp_servers.r]\nurl = "https://h"\n'
)


def writes_only_valid_entries(mcpctl, *command, stdin=b""):
    write(mcpctl.user_file, DECLARED)
    result = mcpctl(*command, stdin=stdin, code=None)
    assert "\x1b" not in result.text
    assert result.code == 0 or "error: " in result.err
    after = mcpctl.user_file.read_text()
    assert "# Mine." in after and "# why" in after
    for entry in servers_in(mcpctl.user_file).values():
        assert check_config(entry)[1] == []
    return result.code, after


ASSIGNMENTS = {
    "s": [
        *["args=-y 'a b'", 'args=["a", "b"]', "args+=--port", "args-=a", "env.A=${B:-c}", 'env={ A = "1" }'],
        *[
            "enabled=false",
            "startup_timeout_ms=1500",
            "tool_timeout_sec=1.5",
            "clients=cursor,zed",
            "cwd=~/a",
        ],
        *["tools.a.b.approval_mode=prompt", 'tools={ a = { approval_mode = "auto" } }', "env_vars+=A,B"],
    ],
    "r": [
        "oauth.callback_port=8080",
        'http_headers."X-A"=b',
        "url=https://h:1/a?b",
        "oauth={ client_id = 'a' }",
    ],
}


@fewer_examples
@given(st.sampled_from(list(ASSIGNMENTS)), st.data())
def test_an_assignment(mcpctl, name, data):
    key, _, value = data.draw(st.sampled_from(ASSIGNMENTS[name])).partition("=")
    words = texts_like(f"{key}={value}") | (texts_like(value) | st.sampled_from(SIGNS)).map(f"{key}=".__add__)
    word = data.draw(words).replace("\0", "\udcff")  # No argument has a NUL, but one may be no UTF-8.
    code, after = writes_only_valid_entries(mcpctl, "set", name, "--scope", "user", "--", word)
    assert code == 0 or after == DECLARED


PASTED = {
    "command": "cmd",
    "args": ["/c", "A=1", "docker run -e B -v %APPDATA%:/x image", "$HOME/${env:C}", "<your-key>"],
    "env": {"C": "${input:c}"},
}
REMOTE = {"type": "http", "url": "https://h/${A:-b}", "headers": {"X-A": "{env:A}"}, "timeout": 5}
SNIPPETS = [
    f'```json\n{{\n  // Mine.\n  "mcpServers": {{\n    ...\n    "a": {json.dumps(PASTED)},\n  }}\n}}\n```\n',
    '"a": {"command": "npx -y a", "args": [..., "b"], "env": {"A": ...}},\n…',
    "extensions:\n  a:\n    type: stdio\n    cmd: npx # own\n    args: [-y, a]\n    env_keys:\n    - A\n",
    '[[mcp_servers]]\nname = "a"\ntransport = "stdio"\ncommand = "npx -y \'a b\'"\n...\n',
    '# Own.\n[mcp_servers.a]\ncommand = "npx" # own\nstartup_timeout_ms = 5\n[mcp_servers.a.env]\nA = "1"\n',
    '[mcp.servers]\n# Own.\na = { url = "https://h", headers.A = "1" }\nb.command = "x" # own\n',
]
STRUCTURES = [
    {"mcpServers": {"a": PASTED, "b": REMOTE}},
    {"amp.mcpServers": {"a": PASTED}},
    {"mcp": {"servers": {"b": REMOTE}, "inputs": [{"id": "c", "type": "promptString", "password": True}]}},
    [{"name": "a", **PASTED}, {"name": "b", **REMOTE}],
]


@fewer_examples
@given(bytes_like(*SNIPPETS) | json_like(*STRUCTURES))
def test_a_snippet(mcpctl, content):
    writes_only_valid_entries(mcpctl, "import", "-", "--scope", "user", stdin=content)


@fewer_examples
@given(bytes_like(*SNIPPETS[-2:]))
def test_a_snippet_in_our_own_words(mcpctl, content):
    writes_only_valid_entries(mcpctl, "add-toml", "-", "--scope", "user", stdin=content)


LINES = ["cmd /c A=1 npx -y 'a b' $HOME/c %D% $${E:-f} ${A}", "docker run -i -e A --env=B -eC image"]


@given(texts_like(*LINES), st.integers(1, 12), st.booleans())
def test_mending_keeps_a_valid_entry_valid_and_names_each_change(line, words_in_command, is_imported):
    words = line.split(" ")
    config = {
        "command": " ".join(words[:words_in_command]),
        "args": words[words_in_command:],
        "env": {"A": "1"},
    }
    if not check_config(config)[1]:
        result, remarks = mended("a", config, is_imported=is_imported)
        assert check_config(result)[1] == [] and (result != config) == bool(remarks)


def an_input(name, **more):
    return {"name": name, "description": "About it.", "isRequired": True, "default": "1"} | more


INPUTS = {
    "runtimeArguments": [an_input("--mount", type="named", value="src={a}", variables={"a": an_input("a")})],
    "packageArguments": [an_input("", type="positional", valueHint="dir", isRepeated=True, choices=["1"])],
    "environmentVariables": [an_input("A", format="number"), {"name": "TOKEN", "isSecret": True}],
}
PUBLISHED = [
    *(
        server_json(packages=[npm_package(registryType=kind, **INPUTS)])
        for kind in ("npm", "pypi", "oci", "nuget")
    ),
    server_json(
        remotes=[
            {
                "type": "sse",
                "url": "https://{a}.h/",
                "variables": {"a": an_input("a")},
                "headers": [an_input("X-A")],
            }
        ]
    ),
]


@fewer_examples
@given(json_like(*PUBLISHED))
def test_a_server_json(mcpctl, content):
    code, after = writes_only_valid_entries(mcpctl, "install", "-", "--yes", "--scope", "user", stdin=content)
    assert (code == 0) == (after != DECLARED)


RUNS = [
    "npx -y --registry=https://h -p @a/b@^1 -p c b --port 1",
    "npx -y -- a@latest x",
    "pnpm dlx --package a b",
    "bun x a@1.2.3",
    "uvx --python 3.12 --with c --from a[cli]>=1 b -x",
    "uv tool run a@1.2.3 --from x",
    "pipx run --spec a==1.2.3 b",
    "pipx run a -i x",
    "docker run -it --rm -eA -v a:b h:1/a/b:tag --port 1",
]
PINS = {"npm": "1.2.3", "pypi": "1.2.3", "oci": "sha256:" + "0" * 64}


@given(texts_like(*RUNS).map(lambda line: line.split(" ")) | data_like(*map(str.split, RUNS)))
def test_a_pin_changes_the_version_and_nothing_that_the_server_gets(words):
    config = {"command": words[0], "args": words[1:]}
    package = package_of(config)
    if package and (pin := Pin(PINS[package.runner.ecosystem], "2026-01-02T03:04:05Z")).fits(package):
        result = pinned(config, package, pin)
        servers_own = config["args"][package.line.first_word + 1 :]
        assert result["args"][len(result["args"]) - len(servers_own) :] == servers_own
        if package.runner.ecosystem == "oci":
            assert f"{package.name}:{package.spec.wanted or 'latest'}@{pin.version}" in result["args"]
        else:
            again = package_of(result)
            assert (again.name, again.spec.extras, again.exact_version) == (
                package.name,
                package.spec.extras,
                pin.version,
            )
            assert [each.text for each in again.companions] == [each.text for each in package.companions]


@given(st.lists(st.lists(st.sampled_from(SIGNS[:-3]), max_size=3).map("".join), min_size=1, max_size=3))
def test_quoted_words_are_split_into_the_same_words(words):
    assert shell.split(shell.join(words)) == words
    assert words_of(shlex.join(words)) in (words, None)
