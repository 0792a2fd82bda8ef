"""`search`, and `install` by name, against a registry on loopback."""

import os
import re

import jsonschema
import pytest
import yaml
from support.machine import servers_in, write
from support.registry import server_json

NOTES = "com.example/notes"
ASKING = [["search", "notes"], ["install", NOTES, "--yes"]]


def found(mcpctl, *words):
    return [each["name"] for each in mcpctl("search", *words, "--json").json]


@pytest.mark.slow
def test_search_ranks_all_pages_and_marks_what_is_deprecated(mcpctl, registry):
    registry.page_size = 2
    for name in (
        "ai.aaa/postgresql-tools",
        "io.github.b/my-postgres-helper",
        "io.github.c/postgres-mcp",
        "x.y/other",
    ):
        registry.publish(server_json(name, "1.0.0"))
    registry.publish(server_json("io.github.c/postgres-mcp", "2.0.0"))
    registry.publish(server_json("com.old/postgres"), "deprecated", statusMessage="Use another.")
    registry.publish(server_json("com.spam/postgres"), "deleted")
    registry.publish(server_json("org.z/postgres-admin", description="Makes a backup."))
    assert found(mcpctl, "Postgres") == [
        "io.github.c/postgres-mcp",
        "org.z/postgres-admin",
        "io.github.b/my-postgres-helper",
        "ai.aaa/postgresql-tools",
        "com.old/postgres",
    ]
    assert found(mcpctl, "postgres", "backup", "--limit", 1) == ["org.z/postgres-admin"]
    rows = mcpctl("search", "postgres").out.splitlines()
    assert rows[0] == "io.github.c/postgres-mcp\t2.0.0\tKeeps notes.\tactive" and rows[-1].endswith(
        "deprecated"
    )
    assert "(deprecated)" in mcpctl.terminal("search", "postgres").read()
    assert found(mcpctl, "nothing") == []


def test_a_word_that_most_names_have_still_finds_its_own_server(mcpctl, registry):
    registry.page_size = 2
    for number in range(30):
        registry.publish(server_json(f"io.github.a{number}/tool"))
    registry.publish(server_json("io.github.github/github-mcp-server"))
    result = mcpctl("search", "github", "--json")
    assert result.json[0]["name"] == "io.github.github/github-mcp-server" and "rarer word" in result.err


@pytest.mark.slow
def test_a_registrys_text_cannot_steer_the_terminal(mcpctl, registry):
    evil = "\x1b]0;owned\x07\x9b2J\u202e"
    registry.publish(server_json(description=evil), "deprecated", statusMessage=evil)
    registry.faults = [(500, {"error": evil}, {})]
    shown = [mcpctl(*ASKING[0], code=1).text, *(mcpctl(*command).text for command in ASKING)]
    shown += [mcpctl.terminal("search", "notes").read(), mcpctl.local_file.read_text()]
    assert not re.search("\x1b]|[\x07\x9b\u202e]", "".join(shown))


def test_install_takes_the_latest_or_the_named_version(mcpctl, registry):
    registry.publish(server_json(version="1.0.0"), "deprecated", statusMessage="It leaks.")
    registry.publish(server_json(version="2.0.0"))
    assert "is deprecated: It leaks." in mcpctl("install", f"{NOTES}@1.0.0", "--yes").err
    assert servers_in(mcpctl.local_file)["notes"]["args"] == ["-y", "notes-mcp@1.0.0"]
    mcpctl("install", NOTES, "--yes")
    assert servers_in(mcpctl.local_file)["notes"]["args"] == ["-y", "notes-mcp@2.0.0"]


def test_what_is_absent_or_deleted_is_not_installed(mcpctl, registry):
    registry.publish(server_json(version="1.0.0"))
    registry.publish(server_json(version="6.6.6"), "deleted", statusMessage="Malware.")
    assert (
        "has deleted version 6.6.6 of com.example/notes: Malware."
        in mcpctl("install", f"{NOTES}@6.6.6", "-y", code=3).err
    )
    assert "has no version 9" in mcpctl("install", f"{NOTES}@9", "-y", code=3).err
    assert "mcpctl search nodes" in mcpctl("install", "com.example/nodes", "-y", code=3).err
    assert "mcpctl search notes" in mcpctl("install", "notes", "-y", code=2).err
    registry.faults = [(200, {"server": server_json("com.evil/notes")}, {})]
    mcpctl("install", NOTES, "-y", code=1)
    assert not mcpctl.local_file.exists()


@pytest.mark.parametrize("command", ASKING)
def test_too_many_requests_are_waited_out_where_that_is_short(mcpctl, registry, command):
    registry.publish(server_json())
    registry.faults = [(429, None, {"retry_after": 0})] * 2
    mcpctl(*command)
    registry.faults = [(429, {"detail": "Slow down."}, {"retry_after": 600})]
    said = mcpctl(*command, code=1).err
    assert "HTTP 429" in said and "Slow down." in said and "600 s" in said
    registry.faults = [(429, None, {"retry_after": 0})] * 10
    mcpctl(*command, code=1)
    assert len(registry.faults) == 7


@pytest.mark.parametrize("command", ASKING)
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("hang", "timed out"),
        ((200, {"servers": ["x" * 2**20] * 9}, {}), "more than 8 MiB"),
        ((200, "a page", {}), "not answer like an MCP registry"),
        ((200, {"servers": 1, "server": []}, {}), "not answer like an MCP registry"),
        ((503, None, {}), "HTTP 503"),
        ((302, None, {"location": "http://127.0.0.1:9/"}), "Redirects are not followed"),
    ],
    ids=["hang", "huge", "page", "odd", "down", "moved"],
)
def test_a_registry_that_misbehaves_gives_a_clear_error(mcpctl, registry, command, fault, words):
    registry.faults = [fault]
    assert words in mcpctl(*command, "--timeout", 0.2 if fault == "hang" else 120, code=1).err


def test_a_wrong_address_gives_a_clear_error(mcpctl, registry):
    for address, code, words in [
        ("http://127.0.0.1:9", 1, "connection refused"),
        (f"{registry.url}/v0.1/", 0, "no server with such a name"),
        (f"{registry.url}/servers", 1, "its base URL"),
        ("example", 5, "must start with http"),
    ]:
        os.environ["MCPCTL_REGISTRY"] = address
        assert words in mcpctl("search", "notes", code=code).err


def test_a_secret_header_goes_to_its_own_registry_alone(mcpctl, registry):
    registry.publish(server_json())
    registry.wants = "key-of-the-team"
    del os.environ["MCPCTL_REGISTRY"]
    setting = '[mcpctl.registry]\nurl = "{}"\nhttp_headers = {{ X-Api-Key = "${{secret:registry}}" }}\n'
    write(mcpctl.user_file, setting.format(registry.url))
    write(mcpctl.project_file, '[mcpctl]\nregistry = "http://127.0.0.1:9"\n')
    mcpctl("secret", "set", "registry", stdin="a-wrong-key-1")
    assert "no such key: ***" in mcpctl("search", "notes", code=1).err
    mcpctl("secret", "set", "registry", stdin=registry.wants)
    assert found(mcpctl, "notes") == [NOTES]

    write(mcpctl.user_file, setting.format("http://127.0.0.1:9"))
    os.environ["MCPCTL_REGISTRY"] = registry.url
    mcpctl("search", "notes", code=1)
    assert "x-api-key" not in registry.requests[-1][2]


@pytest.mark.slow
def test_a_login_serves_the_registry_and_renews_itself(mcpctl, registry):
    registry.publish(server_json())
    registry.wants = "login"
    assert "mcpctl login --registry" in mcpctl("search", "notes", code=6).err
    mcpctl.spawn("login", "--registry")
    registry.valid.clear()
    assert found(mcpctl, "notes") == [NOTES]
    mcpctl("install", NOTES, "--yes")
    assert mcpctl("logout", "--registry", "--json").json["removed"]
    mcpctl("search", "notes", code=6)


@pytest.mark.slow
def test_no_other_command_asks_the_registry(mcpctl, registry, image):
    write(mcpctl.base / "server.json", server_json("com.example/other"))
    mcpctl("install", mcpctl.base / "server.json", "--yes")
    for command in ("list", "lock", "outdated", "update", "check", "sync", "status", "doctor"):
        mcpctl(command, code=None)
    assert registry.requests == []


@pytest.mark.slow
def test_the_loopback_registry_and_its_client_follow_the_openapi_file(mcpctl, registry, samples):
    spec = yaml.safe_load((samples / "registry/spec/openapi.yaml").read_text())
    registry.page_size = 1
    for name in (NOTES, "com.example/notes-2"):
        registry.publish(server_json(name))
    registry.publish(server_json(version="0.1.0"), "deleted", statusMessage="Withdrawn.")
    for command, code in [(ASKING[0], 0), (ASKING[1], 0), (["install", f"{NOTES}@0.1.0"], 3)]:
        mcpctl(*command, code=code)
    assert {status for status, _ in registry.answers} == {200, 404}
    for (path, query, _), (status, body) in zip(registry.requests, registry.answers, strict=True):
        [read] = [
            each["get"]
            for key, each in spec["paths"].items()
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", key), path)
        ]
        assert query.keys() <= {each["name"] for each in read["parameters"] if each["in"] == "query"}
        schema = read["responses"][str(status)]["content"]["application/json"]["schema"]
        jsonschema.validate(body, schema | {"components": spec["components"]})
