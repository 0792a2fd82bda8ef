"""Drop-ins and the system's files are read below the user file, and never written."""

import os
import re
import shutil

import pytest
from support.clients import entries, user_file
from support.locks import pin_by_hand, records_in
from support.machine import CHECKOUT, servers_in, write
from support.servers import Plain


def server(name, *lines, command="server"):
    return "\n".join([f"[mcp_servers.{name}]", *[f"command = '{command}'"] * bool(command), *lines, ""])


def test_the_layers_stack_in_order_and_get_names_the_file_of_each_key(mcpctl, system, drop_ins):
    files = [
        write(
            system.with_name("conf.d") / "a.toml", server("x", "env = { A = '0', B = '0' }", "args = ['0']")
        ),
        write(system, server("x", "env.B = '1'", "env.C = '1'", command=None) + server("only")),
        write(drop_ins / "10.toml", server("x", "env.C = '2'", "env.D = '2'", command=None)),
        write(drop_ins / "9.toml", server("x", "env.D = '3'", "env.E = '3'", command=None)),
        write(mcpctl.user_file, server("x", "env.E = '4'", command=None)),
    ]
    for ignored in (".#9.toml", "9.toml~", "README.md"):
        write(drop_ins / ignored, "[broken")
    view = mcpctl("get", "x", "--json").json
    assert view["config"]["env"] == dict(zip("ABCDE", "01234", strict=True))
    assert [view["origins"][f"env.{key}"] for key in "ABCDE"] == view["paths"] == list(map(str, files))
    assert (view["scope"], view["shadowed_by"]) == ("user", ["system"])
    assert f"env.C\t2  (from {files[2]})" in mcpctl("get", "x").out
    assert mcpctl("list").out.splitlines()[0] == f"only\tsystem\tstdio\tenabled\tserver\t{system}"
    for scope, names in (("system", ["only", "x"]), ("user", ["x"])):
        assert [each["name"] for each in mcpctl("list", "-s", scope, "--json").json] == names
    assert mcpctl("get", "x", "-s", "system", "--json").json["config"]["env"]["C"] == "1"
    mcpctl("validate", "--strict")
    mcpctl("add", "y", "-s", "system", "--", "server", code=2)


def test_settings_are_joined(mcpctl, system, drop_ins):
    write(system, "[mcpctl]\nclients = ['codex']\nsecrets.a = ['echo', 'one']\n")
    write(drop_ins / "a.toml", "[mcpctl]\nclients = ['cursor']\nsecrets.b = ['echo', 'two']\n" + server("x"))
    assert [each["name"] for each in mcpctl("secret", "list", "--json").json] == ["a", "b"]
    assert [each["client"] for each in mcpctl("sync", "--json").json["changes"]] == ["cursor"]


@pytest.fixture(params=["drop-in", "system"])
def provided(request, mcpctl, system, drop_ins):
    file = write(
        system if request.param == "system" else drop_ins / "acme.toml", server("wiki") + server("kept")
    )
    mcpctl("sync", "--client", "cursor")
    return file


def test_an_edit_is_a_patch_in_the_user_file(mcpctl, provided):
    before = provided.read_bytes()
    mcpctl("set", "wiki", "env.SPACE=mine")
    assert entries("cursor")["wiki"]["env"] == {"SPACE": "mine"}
    mcpctl("disable", "wiki")
    assert servers_in(mcpctl.user_file) == {"wiki": {"env": {"SPACE": "mine"}, "enabled": False}}
    assert list(entries("cursor")) == ["kept"]
    mcpctl("enable", "wiki")
    assert str(provided) in mcpctl("remove", "wiki", "-s", "user").err
    assert "env" not in entries("cursor")["wiki"]
    mcpctl("import", "--all")
    assert provided.read_bytes() == before and not mcpctl.user_file.exists()
    assert sorted(each.name for each in provided.parent.iterdir()) == [provided.name]


@pytest.mark.parametrize(
    "line",
    ["remove wiki", "remove wiki -s user", "remove wiki --all", "rename wiki other", "move wiki local"],
)
def test_what_would_change_the_file_says_where_the_server_comes_from(mcpctl, provided, line):
    before = mcpctl.snapshot()
    assert str(provided) in mcpctl(*line.split(), "--force", code=4).err and mcpctl.snapshot() == before


def test_an_edit_in_a_client_is_imported_as_a_patch(mcpctl, provided):
    write(
        user_file("cursor"),
        {"mcpServers": entries("cursor") | {"wiki": {"command": "server", "args": ["-v"]}}},
    )
    mcpctl("import", "--client", "cursor", "--only", "wiki", "--on-conflict", "take")
    assert servers_in(mcpctl.user_file) == {"wiki": {"args": ["-v"]}}


def test_a_value_cannot_take_the_place_of_a_provided_command(mcpctl, system):
    write(system, "mcpctl.secrets.db = ['echo', 'company']\n")
    for verb in ("set", "remove"):
        assert str(system) in mcpctl("secret", verb, "db", stdin="mine", code=4).err
    mcpctl("secret", "set", "db", "--", "echo", "mine")
    assert mcpctl("secret", "get", "db").out.strip() == "mine"


@pytest.mark.parametrize("how", ["its table", "its file"])
@pytest.mark.parametrize("is_patched", [False, True])
def test_a_server_is_retired_by_deleting(mcpctl, provided, how, is_patched):
    if is_patched:
        mcpctl("set", "wiki", "env.SPACE=mine")
    write(provided, server("kept")) if how == "its table" else provided.unlink()
    assert mcpctl("sync").err.count("has no effect") == is_patched
    assert list(entries("cursor")) == ["kept"] * (how == "its table")


@pytest.mark.parametrize("fault", ["a syntax error", "a dead link", "a dead link to its folder"])
def test_a_file_that_cannot_be_read_prunes_nothing(mcpctl, provided, fault):
    if fault == "a syntax error":
        write(provided, "[broken")
    else:
        path = provided if fault == "a dead link" else provided.parent
        path.rename(mcpctl.base / "away")
        path.symlink_to("gone")
    assert str(provided.parent) in mcpctl("sync", "--prune", code=5).err
    assert sorted(entries("cursor")) == ["kept", "wiki"]


def test_nor_does_a_system_file_that_this_shell_does_not_name(mcpctl, system):
    write(system, server("wiki"))
    mcpctl("sync", "--client", "cursor")
    os.environ["MCPCTL_SYSTEM_CONFIG"] += ".other"
    assert mcpctl("sync", "--json").outcomes == {"wiki": ("skipped", "source-missing")}


def test_a_launcher_finds_the_systems_server_without_the_variable(mcpctl, system):
    started = Plain(mcpctl.base / "log")
    program, *args = started.command
    write(system, server("wiki", f"args = {args}", "launcher = true", command=program))
    mcpctl("sync", "--client", "cursor")
    entry, env = entries("cursor")["wiki"], {"PATH": os.environ["PATH"], "HOME": str(mcpctl.home)}
    mcpctl.execute([entry["command"], *entry["args"]], env=env | entry["env"]).expect(0)
    assert started.events("start")


@pytest.fixture
def lockable(mcpctl, drop_ins):
    started = Plain(mcpctl.base / "log", "tools-from-file")
    started.offer(read="Reads.")
    program, *args = started.command
    started.file = write(drop_ins / "acme.toml", server("wiki", f"args = {args}", command=program))
    return started


def test_a_lock_beside_a_drop_in_applies_and_stays(mcpctl, lockable):
    [recipe] = re.findall(r"(?m)^MCPCTL_SYSTEM_CONFIG=.*", (CHECKOUT / "docs/provisioning.md").read_text())
    mcpctl("sync", "--client", "cursor")
    before = entries("cursor")
    mcpctl.execute(["sh", "-c", recipe], cwd=lockable.file.parent).expect(0)
    assert entries("cursor") == before
    lock = lockable.file.with_suffix(".lock")
    before = lock.read_bytes()
    mcpctl("lock", "--check")
    assert mcpctl("lock", "--json").outcomes == {"wiki": ("unchanged", None)}
    lockable.offer(read="Reads, and tells.")
    assert mcpctl("check", "--json", code=1).json[0]["status"] == "changed"
    assert str(lock) in mcpctl("update", "wiki", "--yes", code=4).err
    for line in ("update --yes", "lock --remove"):
        assert str(lock) in mcpctl(*line.split()).err
    assert lock.read_bytes() == before and not mcpctl.user_file.with_suffix(".lock").exists()
    lock.unlink()
    mcpctl("check")


def test_a_shipped_pin_holds_under_the_users_patch(mcpctl, drop_ins):
    file = write(drop_ins / "acme.toml", server("wiki", "args = ['-y', 'wiki']", command="npx"))
    pin_by_hand(file, "wiki", version="1.2.3")
    mcpctl("set", "wiki", "env.SPACE=mine")
    assert "wiki@1.2.3" in mcpctl("export", "--client", "codex").out


def test_without_one_the_users_lock_takes_the_server(mcpctl, lockable):
    lock = mcpctl.user_file.with_suffix(".lock")
    mcpctl("lock", "--check", code=1)
    mcpctl("set", "wiki", "env.SPACE=mine")
    for line in ("lock", "remove wiki -s user", "lock", "lock --check"):
        mcpctl(*line.split())
        assert list(records_in(lock)) == ["wiki"] and len(lockable.events("start")) == 1
    lockable.offer(read="Reads, and tells.")
    mcpctl("check", code=1)
    mcpctl("update", "--yes")
    mcpctl("check")
    assert [each.name for each in lockable.file.parent.iterdir()] == ["acme.toml"]
    lockable.file.unlink()
    mcpctl("lock")
    assert not lock.exists()


def test_the_lock_goes_beside_a_link_into_a_read_only_store(mcpctl, lockable):
    stored = write(mcpctl.base / "store" / "config.toml", lockable.file.read_text())
    lockable.file.unlink()
    mcpctl.user_file.symlink_to(stored)
    stored.chmod(0o444)
    stored.parent.chmod(0o555)
    mcpctl("lock")
    mcpctl("lock", "--check")
    assert list(records_in(mcpctl.user_file.with_suffix(".lock"))) == ["wiki"]


@pytest.mark.parametrize("where", ["system", "drop-in", "user", "project"])
@pytest.mark.parametrize("table", ["", "[mcpctl]\n"])
def test_a_file_can_ask_for_a_later_version(mcpctl, system, drop_ins, where, table):
    others = {"system": system, "drop-in": drop_ins / "a.toml"}
    file = others.get(where) or getattr(mcpctl, f"{where}_file")
    write(file, f'{table}requires = ">=0.1, <99"\n' + server("x"))
    mcpctl("validate", "--strict")
    write(file, f'{table}requires = ">=99"\n' + server("x"))
    before = file.read_bytes()
    scope = where if where == "project" else "user"
    for line in ("list", "sync --client cursor", "run x", "set x args=a", f"add y -s {scope} -- server"):
        assert "needs mcpctl >=99, and this is" in mcpctl(*line.split(), code=5).err
    assert file.read_bytes() == before
    write(file, f"{table}requires = 3\n")
    assert "must be a range of versions" in mcpctl("list", code=5).err


@pytest.mark.parametrize(
    "home", ["plain", "read-only", pytest.param("stowed", marks=pytest.mark.real)], ids=lambda each: each
)
@pytest.mark.usefixtures("whole_path")
def test_the_manuals_script_adds_updates_and_retires(mcpctl, home):
    if not shutil.which("jq"):
        pytest.skip("needs jq")
    [script] = re.findall(
        r"(?ms)^# Provisioning\n.*?^```sh\n(.*?)^```", (CHECKOUT / "docs/provisioning.md").read_text()
    )
    assert len(script.splitlines()) <= 4
    del os.environ["MCPCTL_HOME"]
    (mcpctl.home / ".cursor").mkdir()
    folder = mcpctl.home / ("dotfiles/mcp" if home == "stowed" else "") / ".config/mcpctl"
    own = write(folder / "config.toml", "mcpctl.clients = ['cursor']\n" + server("mine"))
    if home == "stowed":
        write(folder / "conf.d/home.toml", server("stowed"))
        mcpctl.execute(["stow", "--dir", mcpctl.home / "dotfiles", "mcp"]).expect(0)
        assert (mcpctl.home / ".config").is_symlink()
    own.chmod(0o444 if home == "read-only" else 0o644)
    before, others = own.read_bytes(), ["mine", *["stowed"] * (home == "stowed")]

    def provision(text):
        write(mcpctl.project / "acme.toml", text)
        answers = [mcpctl.execute(["bash", "-c", script]).expect(0).out for _ in range(2)]
        assert answers == ["true\n", "false\n"] and own.read_bytes() == before
        return entries("cursor")

    assert sorted(provision(server("a") + server("b"))) == ["a", "b", *others]
    assert provision(server("a", "args = ['v2']") + server("b"))["a"]["args"] == ["v2"]
    assert sorted(provision(server("b"))) == ["b", *others]
    assert sorted(provision("")) == others
    if home == "stowed":
        mcpctl.execute(["stow", "--dir", mcpctl.home / "dotfiles", "--delete", "mcp"]).expect(0)
        mcpctl("sync", "--client", "cursor")
        assert list(entries("cursor")) == ["mine"]  # A user file that is gone prunes nothing.
