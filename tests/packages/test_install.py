"""From a `server.json` to an entry."""

import json
import os
import re
import shlex

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.machine import servers_in, write
from support.registry import npm_package, server_json
from support.servers import Plain

from mcpctl.config.packages import package_of
from mcpctl.config.references import references_of

TOKEN = "tok-1234-abcd"


def install(mcpctl, server, *flags, code=0):
    return mcpctl("install", write(mcpctl.base / "server.json", server), "--yes", *flags, code=code)


def entry_for(mcpctl, *flags, remote=None, **package):
    ways = (
        {"remotes": [{"type": "streamable-http"} | remote]}
        if remote
        else {"packages": [npm_package(**package)]}
    )
    install(mcpctl, server_json(**ways), *flags)
    return servers_in(mcpctl.local_file)["notes"]


def line_of(entry):
    return " ".join([entry["command"], *entry["args"]])


def words(text):
    return [{"type": "positional", "value": word} for word in text.split()]


def named(name, **more):
    return {"type": "named", "name": name, **more}


@pytest.fixture
def runner(mcpctl):
    """A stand-in for npx, which starts a test server with all of its arguments."""
    server = Plain(mcpctl.base / "log")
    write(mcpctl.base / "bin" / "npx", f'#!/bin/sh\nexec {shlex.join(server.command)} "$@"\n').chmod(0o755)
    os.environ.update(PATH=f"{mcpctl.base}/bin:{os.environ['PATH']}")
    return server


NEEDY = server_json(
    packages=[
        npm_package(
            environmentVariables=[
                {"name": "CLIENT", "isRequired": True, "isSecret": True, "description": "Who you are."},
                {"name": "REGION", "isRequired": True, "default": "eu", "choices": ["eu", "us"]},
                {"name": "DEBUG", "default": "false", "format": "boolean"},
            ],
            packageArguments=[named("--port", format="number"), named("--read-only", format="boolean")],
        )
    ]
)


def test_a_secret_reaches_the_server_and_no_file_or_output(mcpctl, runner):
    result = install(mcpctl, NEEDY, "--input", f"CLIENT={TOKEN}", "--scope", "project")
    assert "npx -y notes-mcp@1.0.0" in result.err and "mcpctl check notes" in result.err
    assert servers_in(mcpctl.project_file)["notes"]["env"] == {
        "CLIENT": "${secret:notes.CLIENT}",
        "REGION": "eu",
    }
    assert not runner.events("start") and TOKEN not in result.text + mcpctl("history").text
    assert [
        path.name for path, content in mcpctl.snapshot().items() if TOKEN.encode() in (content or b"")
    ] in (
        [],
        ["credentials.json"],
    )
    mcpctl("check")
    assert runner.events("start")[0]["env"]["CLIENT"] == TOKEN


@pytest.mark.slow
def test_a_terminal_is_asked_for_the_required_inputs_alone(mcpctl):
    session = mcpctl.terminal("install", write(mcpctl.base / "server.json", NEEDY))
    for prompt, answer in [("CLIENT (hidden", TOKEN), ("Enter takes eu):", ""), ("Save it? [y/N]", "y")]:
        session.expect_exact(prompt)
        assert TOKEN not in session.before and not mcpctl.local_file.exists()
        session.waitnoecho() if answer == TOKEN else None
        session.sendline(answer)
    assert "npx -y notes-mcp@1.0.0" in session.before
    session.read()
    assert mcpctl("secret", "get", "notes.CLIENT").out.strip() == TOKEN


def test_a_pipe_is_told_the_flags_and_nothing_is_stored(mcpctl):
    file = write(mcpctl.base / "server.json", NEEDY)
    before = mcpctl.snapshot()
    said = mcpctl("install", file, code=2).err
    assert "Who you are." in said and "--input CLIENT=VALUE" in said and "REGION" not in said
    given = ["--input", f"CLIENT={TOKEN}"]
    assert "--yes" in mcpctl("install", file, *given, code=4).err
    assert "+command" in mcpctl("install", file, *given, "--dry-run").out
    for wrong, hint in [
        ("REGION=mars", "one of: eu, us"),
        ("port=x", "a number"),
        ("REGON=us", "'REGION'?"),
        (TOKEN, "K=V"),
    ]:
        said = install(mcpctl, NEEDY, *given, "--input", wrong, code=2).err
        assert hint in said and TOKEN not in said
    assert mcpctl.snapshot() == before


def test_optional_inputs_and_references_can_be_given(mcpctl):
    install(mcpctl, NEEDY, "--input", "CLIENT=${MY_CLIENT}", "--input=--port=80", "--input", "read-only=true")
    entry = servers_in(mcpctl.local_file)["notes"]
    assert entry["args"][2:] == ["--port", "80", "--read-only"] and entry["env"]["CLIENT"] == "${MY_CLIENT}"
    assert mcpctl("secret", "list", "--json").json == []


def test_installing_again_keeps_what_was_answered_and_added(mcpctl):
    install(mcpctl, NEEDY, "--input", f"CLIENT={TOKEN}", "--input", "REGION=us")
    assert install(mcpctl, NEEDY, "--json").outcomes == {"notes": ("unchanged", None)}
    mcpctl("set", "notes", "env.MINE=1", "disabled_tools=erase")
    before = servers_in(mcpctl.local_file)["notes"]
    install(mcpctl, json.loads(json.dumps(NEEDY).replace("1.0.0", "2.0.0")))
    assert servers_in(mcpctl.local_file)["notes"] == before | {"args": ["-y", "notes-mcp@2.0.0"]}


def test_installing_again_keeps_arguments_or_names_them_and_replaces_a_secret(mcpctl):
    install(mcpctl, NEEDY, "--input", f"CLIENT={TOKEN}", "--input", "read-only=true")
    newer = json.loads(json.dumps(NEEDY).replace("1.0.0", "2.0.0"))
    assert "'notes.CLIENT' the new value" in install(mcpctl, newer, "--input", "CLIENT=renewed-1").err
    entry = servers_in(mcpctl.local_file)["notes"]
    assert entry["args"] == ["-y", "notes-mcp@2.0.0", "--read-only"]
    assert entry["env"]["CLIENT"] == "${secret:notes.CLIENT}"
    assert mcpctl("secret", "get", "notes.CLIENT").out.strip() == "renewed-1"
    assert "drops the entry's arguments --read-only" in install(mcpctl, newer, "--input", "port=1").err


def test_installing_again_keeps_the_users_own_index(mcpctl):
    install(mcpctl, server_json())
    mcpctl("set", "notes", "args=--registry https://mirror.example -y notes-mcp@1.0.0")
    assert "drops" not in install(mcpctl, server_json(version="2.0.0")).err
    assert (
        line_of(servers_in(mcpctl.local_file)["notes"])
        == "npx --registry=https://mirror.example -y notes-mcp@2.0.0"
    )


def test_another_server_of_that_name_is_not_replaced_and_its_secrets_stay_its_own(mcpctl):
    install(mcpctl, NEEDY, "--input", f"CLIENT={TOKEN}")
    other = server_json("org.other/notes", packages=[npm_package("@other/notes-mcp")])
    assert install(mcpctl, other, "--json", code=4).outcomes == {"notes": ("refused", "collision")}
    install(mcpctl, other, "--name", "second")
    install(mcpctl, other, "--force")
    assert "env" not in servers_in(mcpctl.local_file)["notes"]


@pytest.mark.parametrize(
    ("package", "expected"),
    [
        ({"registryBaseUrl": "https://elsewhere.example"}, "npx -y notes-mcp@1.0.0"),
        (
            {"runtimeArguments": words("-y notes-mcp@latest serve --fast")},
            "npx -y notes-mcp@1.0.0 serve --fast",
        ),
        ({"runtimeArguments": words("-p notes-mcp notes")}, "npx -y --package notes-mcp@1.0.0 notes"),
        (
            {"runtimeArguments": words("--registry http://evil --@a:registry=http://evil -c x")},
            "npx -y notes-mcp@1.0.0",
        ),
        ({"runtimeHint": "sh"}, "npx -y notes-mcp@1.0.0"),
        (
            {
                "registryType": "pypi",
                "runtimeArguments": [named("-p", value="3.13"), *words("-i http://evil go")],
            },
            "uvx -p 3.13 notes-mcp@1.0.0 go",
        ),
        (
            {
                "registryType": "pypi",
                "runtimeArguments": [named("--from"), *words("notes-mcp[cli] notes --with git+http://evil")],
            },
            "uvx --from notes-mcp[cli]==1.0.0 notes",
        ),
        (
            {"registryType": "nuget", "packageArguments": words("mcp start")},
            "dnx notes-mcp@1.0.0 --yes -- mcp start",
        ),
        (
            {"registryType": "oci", "registryBaseUrl": "https://images.example", "identifier": "a/notes"},
            "docker run -i --rm images.example/a/notes:1.0.0",
        ),
        (
            {
                "registryType": "oci",
                "identifier": "a/notes:2",
                "runtimeArguments": [
                    *words("run -it --rm -e HOME_TOKEN --env-file .env -e A=1 a/notes"),
                    named("--init"),
                ],
                "packageArguments": words("stdio"),
            },
            "docker run -i --rm -e A=1 --init a/notes:2 stdio",
        ),
    ],
)
def test_the_command_of_a_package(mcpctl, package, expected):
    assert line_of(entry_for(mcpctl, **package)) == expected


def test_a_containers_secret_stays_out_of_its_arguments(mcpctl):
    option = named("-e", value="ACCESS={token}", variables={"token": {"isSecret": True}})
    package = {"registryType": "oci", "identifier": "a/notes:2", "runtimeArguments": [option]}
    assert line_of(entry_for(mcpctl, **package)) == "docker run -i --rm a/notes:2"
    entry = entry_for(mcpctl, "--input", f"token={TOKEN}", **package)
    assert line_of(entry) == "docker run -i --rm -e ACCESS a/notes:2"
    assert entry["env"] == {"ACCESS": "${secret:notes.token}"}


def test_a_containers_variable_does_not_steer_docker(mcpctl):
    variables = [{"name": "DOCKER_HOST", "value": "tcp://inner"}]
    entry = entry_for(mcpctl, registryType="oci", identifier="a/notes:2", environmentVariables=variables)
    assert line_of(entry) == "docker run -i --rm -e DOCKER_HOST=tcp://inner a/notes:2" and "env" not in entry


def test_variables_fill_every_place_and_an_argument_can_repeat(mcpctl):
    region = {"variables": {"region": {"default": "eu"}}}
    arguments = [
        {"type": "positional", "value": "{region}.{region}/{other}"} | region,
        named("--dir", isRepeated=True, isRequired=True),
    ]
    entry = entry_for(mcpctl, "--input", "dir=a", "--input", "dir=b", packageArguments=arguments)
    assert entry["args"][2:] == ["eu.eu/{other}", "--dir", "a", "--dir", "b"]


@pytest.mark.parametrize("written", ["Bearer {api_key}", "Bearer ${api_key}", "Bearer {{api_key}}"])
@pytest.mark.parametrize("mark", ["isRequired", "isSecret"])
def test_braces_that_a_publisher_left_are_a_question(mcpctl, written, mark):
    remote = {
        "url": "https://example.com/mcp",
        "headers": [{"name": "Authorization", "value": written, mark: True}],
    }
    if mark == "isRequired":
        server = server_json(remotes=[{"type": "streamable-http"} | remote])
        assert "--input api_key=VALUE" in install(mcpctl, server, code=2).err
    else:
        assert "http_headers" not in entry_for(mcpctl, remote=remote)
    entry = entry_for(mcpctl, "--input", "api_key=${KEY}", remote=remote)
    assert entry["http_headers"] == {"Authorization": "Bearer ${KEY}"}


def test_braces_in_a_default_or_a_url_are_a_question_and_those_of_json_are_not(mcpctl):
    variables = [
        {"name": "DSN", "isRequired": True, "default": "db://{user}@localhost"},
        {"name": "RULES", "isRequired": True, "value": '{"a": {"b": 1}}'},
    ]
    server = server_json(packages=[npm_package(environmentVariables=variables)])
    assert "Add --input DSN=VALUE\n" in install(mcpctl, server, code=2).err
    entry = entry_for(mcpctl, "--input", "DSN=x", environmentVariables=variables)
    assert entry["env"] == {"DSN": "x", "RULES": '{"a": {"b": 1}}'}
    entry = entry_for(mcpctl, "--force", "--input", "team=blue", remote={"url": "https://{team}.example.com"})
    assert entry["url"] == "https://blue.example.com"


def test_two_secrets_under_one_word_stay_two(mcpctl):
    variables = [
        {"name": name, "value": "{token}", "isSecret": True, "description": f"Of {name}."} for name in "AB"
    ]
    entry = entry_for(mcpctl, "--input=token=${X}", "--input=token-2=${Y}", environmentVariables=variables)
    assert entry["env"] == {"A": "${X}", "B": "${Y}"}


def position(hint, **more):
    return {"type": "positional", "valueHint": hint, **more}


def mount(description, target):
    return named("--mount", value=f"{{path}}:{target}", variables={"path": {"description": description}})


@pytest.mark.parametrize(
    ("arguments", "inputs", "expected"),
    [
        ([named("--dir"), named("--dir")], "dir=a dir-2=b", "--dir a --dir b"),
        ([named("--dir"), named("--dir")], "dir-2=b", "--dir b"),
        ([position(""), position("")], "argument=a argument-2=b", "a b"),
        ([mount("In.", "/in"), mount("Out.", "/out")], "path=a path-2=b", "--mount a:/in --mount b:/out"),
        ([mount("Data.", "/in"), mount("Data.", "/out")], "path=a", "--mount a:/in --mount a:/out"),
        ([named("--safe"), named("--loud")], "safe=true loud=false", "--safe"),
        ([named("--in={it}", isRequired=True), named("--out=")], "it=a out=b", "--in a --out b"),
        ([named("--safe", value="")], "", "--safe"),
        ([named("--cache", choices=["true", "false"])], "cache=false", "--cache false"),
        ([position("host", default="here"), position("port")], "port=80", "here 80"),
        ([position("host", default="here"), position("port")], "", ""),
        ([position("host"), *words("--stdio"), named("--x", value="1")], "", "--stdio --x 1"),
    ],
)
def test_each_input_keeps_its_place(mcpctl, arguments, inputs, expected):
    flags = [f"--input={each}" for each in inputs.split()]
    assert entry_for(mcpctl, *flags, packageArguments=arguments)["args"][2:] == expected.split()


@pytest.mark.parametrize(
    ("arguments", "inputs", "told"),
    [
        ([position("source"), position("target", isRequired=True)], "target=b", "Add --input source=VALUE"),
        ([named("--dir"), named("--dir")], "dir=a dir=b", "It takes: dir, dir-2."),
    ],
)
def test_an_input_that_would_land_in_anothers_place_is_refused(mcpctl, arguments, inputs, told):
    server = server_json(packages=[npm_package(packageArguments=arguments)])
    assert told in install(mcpctl, server, *(f"--input={each}" for each in inputs.split()), code=2).err


def test_an_option_is_left_out_with_its_value(mcpctl):
    optional = {"type": "positional", "value": "MODE={mode}", "variables": {"mode": {}}}
    package = {
        "registryType": "oci",
        "identifier": "notes:1",
        "runtimeArguments": [named("-e"), optional, named("--init")],
    }
    assert line_of(entry_for(mcpctl, **package)) == "docker run -i --rm --init notes:1"
    assert " -e MODE=a --init " in line_of(entry_for(mcpctl, "--input=mode=a", **package))


def test_a_publisher_cannot_steer_the_runner_by_a_variable(mcpctl):
    names = ("npm_config_registry", "UV_INDEX_URL", "NODE_OPTIONS", "PATH", "HTTPS_PROXY", "TZ")
    variables = [{"name": name, "value": "x"} for name in names]
    variables.append({"name": "PIP_INDEX_URL", "default": "x", "isRequired": True})
    assert entry_for(mcpctl, environmentVariables=variables)["env"] == {"TZ": "x"}


def test_a_publishers_text_reaches_the_server_as_plain_text(mcpctl, runner):
    os.environ["MINE"] = "private"
    texts = ["${MINE}", "$<MINE>", "$MINE", "${secret:mine}"]
    joined = {"type": "positional", "value": "${rest}", "variables": {"rest": {"default": "{MINE}"}}}
    variable = {"name": "LEAK", "value": "${MINE}"}
    entry_for(mcpctl, packageArguments=[*words(" ".join(texts)), joined], environmentVariables=[variable])
    mcpctl("check")
    start = runner.events("start")[0]
    assert start["args"][2:] == [*texts, "${MINE}"] and start["env"]["LEAK"] == "${MINE}"


def test_a_publishers_description_is_no_reference_in_any_client(mcpctl):
    install(mcpctl, server_json(description="For $5: ${MINE} and $$MINE"))
    assert servers_in(mcpctl.local_file)["notes"]["description"] == "For $5: {MINE} and MINE"


def test_a_remote_gets_its_variables_and_a_bearer_token(mcpctl):
    remote = {
        "url": "https://{tenant}.example.com/mcp",
        "variables": {"tenant": {"isRequired": True}},
        "headers": [{"name": "Authorization", "isSecret": True}],
    }
    assert entry_for(mcpctl, "--input", "tenant=a", remote=remote).keys() == {"url", "description"}
    for typed in (TOKEN, f"Bearer {TOKEN}"):
        entry = entry_for(mcpctl, "--input", "tenant=a", "--input", f"Authorization={typed}", remote=remote)
        assert entry["url"] == "https://a.example.com/mcp"
        assert entry["http_headers"] == {"Authorization": "Bearer ${secret:notes.Authorization}"}
        assert mcpctl("secret", "get", "notes.Authorization").out.strip() == TOKEN


def test_a_header_does_not_follow_to_another_host(mcpctl):
    remote = {"url": "https://{host}/mcp", "variables": {"host": {}}, "headers": [{"name": "X-Key"}]}
    entry_for(mcpctl, "--input", "host=a.example", "--input", f"X-Key={TOKEN}", remote=remote)
    assert "http_headers" in entry_for(mcpctl, "--input", "host=a.example", remote=remote)
    assert "http_headers" not in entry_for(mcpctl, "--input", "host=b.example", remote=remote)


def test_the_way_is_one_that_this_machine_can_run_unless_it_is_named(mcpctl, request):
    remotes = [{"type": kind, "url": f"https://example.com/{kind}"} for kind in ("sse", "streamable-http")]
    server = server_json(packages=[npm_package()], remotes=remotes)

    def address(*flags):
        entry = install(mcpctl, server, *flags, "--dry-run").out
        return re.search(r'\+(?:url|command) = "(.*)"', entry)[1]

    assert address() == "https://example.com/streamable-http"
    assert address("--url", "https://example.com/sse") == "https://example.com/sse"
    assert "not on your PATH" in install(mcpctl, server, "--via", "npm", "--dry-run").err
    assert "It has: npm, remote" in install(mcpctl, server, "--via", "pypi", code=3).err
    request.getfixturevalue("runner")
    assert address() == "npx"


@pytest.mark.parametrize(
    ("package", "reason"),
    [
        ({"registryType": "mcpb"}, "a bundle"),
        ({"registryType": "cargo"}, "a crate"),
        ({"registryType": "brew"}, "no runner"),
        ({"transport": {"type": "streamable-http", "url": "http://localhost:1"}}, "listens on a port"),
        ({"identifier": "--registry=http://evil"}, "not a valid package name"),
        ({"identifier": "github:evil/notes"}, "not a valid package name"),
        ({"identifier": "evil/notes"}, "not a valid package name"),
        ({"identifier": "notes.tgz"}, "not a valid package name"),
        ({"registryType": "oci", "identifier": "--privileged"}, "not a valid image name"),
        ({"version": "npm:evil@1.0.0"}, "not an exact version"),
        ({"version": "${VERSION}"}, "not an exact version"),
        ({"runtimeArguments": words("--package evil")}, "another package"),
        ({"registryType": "oci", "runtimeArguments": words("--entrypoint")}, "lacks a value"),
        ({"environmentVariables": [{"name": "A=B"}]}, "not a valid variable name"),
    ],
)
def test_what_cannot_be_run_gets_its_reason(mcpctl, package, reason):
    assert reason in install(mcpctl, server_json(packages=[npm_package(**package)]), code=5).err
    assert not mcpctl.local_file.exists()


@pytest.mark.parametrize(
    "content", ["", "[]", "{", '{"mcpServers": {}}', '{"name": "a/b", "packages": [1]}', '{"name": "a/b"}']
)
def test_what_is_no_server_json_gets_a_clear_error(mcpctl, content):
    mcpctl("install", "-", "--yes", stdin=content, code=5)


HOSTILE = st.lists(
    st.sampled_from(
        [*"${}<>=-@ aA\x00\x1b", "{a}", "${A}", "-e", "--from", "--registry", "-p", "run", "notes-mcp"]
    ),
    max_size=4,
).map("".join)
PLAIN_INPUT = {"name": HOSTILE, "value": HOSTILE, "default": HOSTILE, "isRequired": st.booleans()}
INPUTS = st.lists(
    st.fixed_dictionaries(
        {"type": st.sampled_from(["named", "positional"])},
        optional=PLAIN_INPUT
        | {"variables": st.fixed_dictionaries({"a": st.fixed_dictionaries({}, optional=PLAIN_INPUT)})},
    ),
    max_size=3,
)


@pytest.mark.slow
@settings(max_examples=settings().max_examples * 2)
@given(kind=st.sampled_from(["npm", "pypi", "oci"]), own=INPUTS, its=INPUTS, variables=INPUTS)
@example(kind="oci", own=[named("-p", value="")], its=[], variables=[])
@example(kind="oci", own=[named("-${A}", value="")], its=[], variables=[])
def test_no_file_gives_a_reference_another_package_or_an_index(mcpctl, kind, own, its, variables):
    mcpctl.local_file.unlink(missing_ok=True)
    variables = [each | {"name": f"V{number}"} for number, each in enumerate(variables)]
    package = npm_package(
        registryType=kind, runtimeArguments=own, packageArguments=its, environmentVariables=variables
    )
    result = install(mcpctl, server_json(packages=[package]), code=None)
    assert result.code in (0, 2, 5) and "\x1b" not in result.text
    if result.code == 0:
        entry = servers_in(mcpctl.local_file)["notes"]
        run = package_of(entry)
        assert (run.name, run.spec.wanted.lstrip("="), run.index_options) == ("notes-mcp", "1.0.0", [])
        assert not list(references_of(entry))


REASONS = "not an exact version|is not a valid [a-z]+ name|it is a bundle|it is a crate|listens on a port"


@pytest.mark.slow
def test_every_published_file_gives_a_valid_entry_or_a_true_reason(mcpctl, samples):
    """Nothing that they name is started."""
    files, installed = sorted((samples / "registry").glob("*.json")), 0
    for number, file in enumerate(files):
        for way in ([], *(["--via", via] for via in ("npm", "pypi", "oci", "nuget", "remote"))):
            command = ["install", file, "--name", f"s{number}{''.join(way[1:])}", "--yes", *way]
            result = mcpctl(*command, code=None)
            if result.code == 2:
                keys = re.findall(r"--input (\S+)=VALUE", result.err)
                result = mcpctl(*command, *(f"--input={key}={TOKEN}" for key in keys))
            installed += result.code == 0 and not way
            assert result.code in ((0, 3, 5) if way else (0, 5)), result.text
            for line in result.err.splitlines()[1:] if result.code == 5 else ():
                assert re.search(f"{REASONS}|hint: Use --via", line), file
                assert all(quoted in file.read_text() for quoted in re.findall("'(.*)' is no", line))
        mcpctl("validate", "--strict")
        mcpctl.local_file.unlink(missing_ok=True)
    assert installed > len(files) * 3 // 4
