"""Locks with the real runners, against indexes on loopback."""

import json
import os
import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support.indexes import Indexes
from support.locks import exported, records_in
from support.machine import Machine, write
from support.real_clients import DRIVERS
from support.servers import wait_for

pytestmark = pytest.mark.real

NPX, UVX = ["npx", "-y", "toy"], ["uvx", "toy"]
WITH_CUTOFF = [pytest.param(NPX, id="npx"), pytest.param(UVX, id="uvx")]


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


@pytest.fixture
def indexes(mcpctl):
    served = Indexes()
    served.use()
    os.environ.update(PNPM_CONFIG_REGISTRY=served.npm, UV_PYTHON=sys.executable)
    served.release("helper", "1.0.0", at=days_ago(20))
    served.release("toy", "1.0.0", at=days_ago(10))
    yield served
    served.stop()


def declare(mcpctl, words, *flags):
    mcpctl("add", "toy", "--scope", "project", *flags, "--", *words)


def running(mcpctl):
    """The versions of the server and of its dependency."""
    return mcpctl.spawn("check", "--json").json[0]["server_version"]


def record(mcpctl):
    return records_in(mcpctl.project / ".mcp.lock")["toy"]


def teammate_of(mcpctl):
    """A clone, with a home and caches of its own."""
    mcpctl.commit()
    other = Machine(mcpctl.base.with_name(mcpctl.base.name + "-teammate"))
    shutil.rmtree(other.project)
    mcpctl.git("clone", "-q", mcpctl.project, other.project)
    return other.enter()


@pytest.mark.parametrize("words", WITH_CUTOFF)
def test_new_releases_change_nothing_until_update_and_undo_goes_back(repository, indexes, words):
    declare(repository, words)
    repository.spawn("lock")
    lock = (repository.project / ".mcp.lock").read_text()
    assert "127.0.0.1" not in lock and str(repository.base) not in lock
    assert repository.spawn("outdated", "--json").json == []
    assert repository.spawn("update", "--json").outcomes == {"toy": ("unchanged", None)}

    indexes.release("helper", "1.1.0")
    mcpctl = teammate_of(repository)
    mcpctl("trust", "--yes")
    assert running(mcpctl) == "1.0.0+1.0.0"
    assert mcpctl.spawn("outdated").out == "toy\t1.0.0\t1.0.0\t1.0.0\tnewer\n"
    assert "+Helped by 1.1.0." in mcpctl.spawn("update", "--yes").err
    assert running(mcpctl) == "1.0.0+1.1.0"

    indexes.release("toy", "2.0.0")
    assert running(mcpctl) == "1.0.0+1.1.0"
    [row] = mcpctl.spawn("outdated", "--json").json
    assert (row["name"], row["current"], row["latest"]) == ("toy", "1.0.0", "2.0.0")
    shown = mcpctl.spawn("update", "--yes").err
    assert "changed tool greet" in shown and "+Greets as 2.0.0." in shown and "helped" not in shown
    assert running(mcpctl) == "2.0.0+1.1.0"

    mcpctl.commit()
    repository.enter().git("pull", "-q", mcpctl.project, "HEAD")
    repository("check", code=4)
    repository("trust", "--yes")
    assert running(repository) == "2.0.0+1.1.0"  # Its cache has a list of versions without this one.

    mcpctl.enter()("undo")
    assert running(mcpctl) == "1.0.0+1.1.0"
    mcpctl("undo")
    assert running(mcpctl) == "1.0.0+1.0.0" and (mcpctl.project / ".mcp.lock").read_text() == lock


@pytest.mark.parametrize("client", ["claude-code", "codex"])
@pytest.mark.parametrize("words", WITH_CUTOFF)
def test_a_real_client_of_a_teammate_without_mcpctl_runs_the_pin(repository, indexes, words, client):
    log = repository.base / "toy.log"
    settings = {"NPM_CONFIG_REGISTRY": indexes.npm, "UV_DEFAULT_INDEX": indexes.pypi, "TOY_LOG": log}
    declare(repository, words, "--no-launcher", *(f"-e{name}={value}" for name, value in settings.items()))
    repository.spawn("lock")
    repository("sync", "--client", client, "--scope", "project")
    indexes.release("helper", "1.1.0")
    indexes.release("toy", "2.0.0")
    log.unlink()

    mcpctl = teammate_of(repository)
    for name in (".mcp.toml", ".mcp.lock"):
        (mcpctl.project / name).unlink()
    driver = DRIVERS[client](mcpctl)
    driver.prepare()
    assert sorted(driver.tools(["toy"])) == [("toy", "greet"), ("toy", "helped")]
    assert set(wait_for(lambda: log.exists() and log.read_text().split())) == {"1.0.0+1.0.0"}


def test_npx_does_not_reuse_what_it_installed_without_the_cutoff(mcpctl, indexes):
    declare(mcpctl, NPX)
    mcpctl.spawn("lock")
    shutil.rmtree(mcpctl.home / ".npm")
    indexes.release("helper", "1.1.0")
    assert "1.0.0+1.1.0" in mcpctl.execute(["npx", "-y", "toy@1.0.0"], '{"id":1,"method":"initialize"}\n').out
    assert running(mcpctl) == "1.0.0+1.0.0"


@pytest.mark.parametrize(
    "words", [*WITH_CUTOFF, ["uvx", "--from", "toy", "toy"], ["bunx", "toy"], ["pnpm", "dlx", "toy"]]
)
def test_a_cached_pin_starts_with_the_index_down(mcpctl, indexes, words):
    declare(mcpctl, words)
    mcpctl.spawn("lock")
    indexes.stop()
    assert running(mcpctl) == "1.0.0+1.0.0"
    mcpctl.spawn("lock", "--check")
    mcpctl.spawn("run", "toy")
    assert "could not look up toy" in mcpctl.spawn("outdated", code=1).err


@pytest.mark.parametrize("words", WITH_CUTOFF)
def test_a_broken_release_leaves_the_old_pin(mcpctl, indexes, words):
    declare(mcpctl, words)
    mcpctl.spawn("lock")
    indexes.release("toy", "2.0.0", is_broken=True)
    said = mcpctl.spawn("update", "--yes", code=1).err
    assert "since 2.0.0 does not start" in said and "broken release" in said
    assert running(mcpctl) == "1.0.0+1.0.0"


@pytest.mark.parametrize("words", WITH_CUTOFF)
def test_a_server_that_a_dependency_has_broken_is_pinned_as_it_was_released(mcpctl, indexes, words):
    indexes.release("helper", "2.0.0", at=days_ago(2), is_broken=True)
    declare(mcpctl, words)
    mcpctl.spawn("check", code=1)
    assert "those of its release day" in mcpctl.spawn("lock").err
    assert running(mcpctl) == "1.0.0+1.0.0"
    assert "a newer dependency breaks it" in mcpctl.spawn("update", "--yes", code=1).err
    assert running(mcpctl) == "1.0.0+1.0.0"


@pytest.mark.parametrize("words", WITH_CUTOFF)
def test_an_index_without_dates_gives_a_pin_without_a_cutoff(mcpctl, indexes, words):
    indexes.has_dates = False
    declare(mcpctl, words)
    assert "no release dates" in mcpctl.spawn("lock").err
    assert "cutoff" not in record(mcpctl) and running(mcpctl) == "1.0.0+1.0.0"
    assert mcpctl.spawn("outdated", "--json").json == []


@pytest.mark.parametrize(
    "words",
    [
        ["npx", "-y", "toy@^1"],
        ["bunx", "toy@^1"],
        ["pnpm", "dlx", "toy@^1"],
        ["yarn", "dlx", "-q", "toy@^1"],
        ["npm", "-y", "exec", "--", "toy@^1"],
        ["uv", "run", "--with", "toy<2", "toy"],
        ["uvx", "--from", "toy<2", "toy"],
        ["pipx", "run", "--spec", "toy<2", "toy"],
    ],
    ids=" ".join,
)
def test_each_runner_keeps_to_its_pin_and_update_to_the_declared_range(mcpctl, indexes, words):
    declare(mcpctl, words)
    mcpctl.spawn("lock")
    for version in ("1.9.0", "1.10.0", "2.0.0"):
        indexes.release("toy", version, at=days_ago(5))
    assert running(mcpctl) == "1.0.0+1.0.0"
    [row] = mcpctl.spawn("outdated", "--json").json
    assert (row["current"], row["wanted"], row["latest"]) == ("1.0.0", "1.10.0", "2.0.0")
    mcpctl.spawn("update", "--yes")
    assert running(mcpctl) == "1.10.0+1.0.0"


@pytest.mark.parametrize("words", WITH_CUTOFF)
def test_a_withdrawn_release_leads_to_update(mcpctl, indexes, words):
    declare(mcpctl, words)
    mcpctl.spawn("lock")
    indexes.release("toy", "2.0.0")
    del indexes.releases["toy"]["1.0.0"]
    for cache in (".npm", ".cache"):
        shutil.rmtree(mcpctl.home / cache, ignore_errors=True)
    assert "mcpctl update toy" in mcpctl.spawn("check", code=1).err
    mcpctl.spawn("update", "--yes")
    assert running(mcpctl) == "2.0.0+1.0.0"


@pytest.mark.parametrize("words", WITH_CUTOFF)
def test_outdated_looks_beyond_a_pin_that_was_copied_into_an_entry(mcpctl, indexes, words):
    declare(mcpctl, words)
    mcpctl.spawn("lock")
    declare(mcpctl, exported(mcpctl, "toy"))
    indexes.release("toy", "2.0.0")
    [row] = mcpctl.spawn("outdated", "--json").json
    assert (row["current"], row["wanted"], row["latest"]) == ("1.0.0", "1.0.0", "2.0.0")


def test_pipx_without_uv_asks_pip(mcpctl, indexes):
    """It is not started, since pipx would first want a newer pip from the index."""
    os.environ["UV_DEFAULT_INDEX"] = "http://127.0.0.1:9/"
    declare(mcpctl, ["pipx", "run", "--backend", "pip", "toy"])
    mcpctl("set", "toy", "lock_tools=false")
    mcpctl.spawn("lock")
    assert "--spec=toy==1.0.0" in exported(mcpctl, "toy")


@pytest.mark.parametrize("way", ["option", "env", "prefix", "file"])
@pytest.mark.parametrize("words", WITH_CUTOFF)
def test_the_index_is_the_one_that_the_launch_gets(mcpctl, indexes, words, way):
    option, variable, address = {
        "npx": ("--registry", "NPM_CONFIG_REGISTRY", indexes.npm),
        "uvx": ("--default-index", "UV_DEFAULT_INDEX", indexes.pypi),
    }[words[0]]
    os.environ[variable] = "http://127.0.0.1:9/"
    os.environ["INDEX"] = address
    if way == "option":
        declare(mcpctl, [words[0], option, "${INDEX}", *words[1:]])
    elif way == "env":
        declare(mcpctl, words, f"-e{variable}=${{INDEX}}")
    elif way == "prefix":
        declare(mcpctl, ["env", f"{variable}=${{INDEX}}", *words])
    else:
        del os.environ[variable]
        write(mcpctl.project / ".npmrc", f"registry={address}\n")
        write(mcpctl.home / ".config/uv/uv.toml", f'index-url = "{address}"\n')
        # Unlike uv's other commands, uvx takes no notice of this.
        write(mcpctl.project / "uv.toml", 'index-url = "http://127.0.0.1:9/"\n')
        declare(mcpctl, words)
    mcpctl.spawn("lock")
    assert record(mcpctl)["version"] == "1.0.0"


@pytest.mark.parametrize("words", WITH_CUTOFF)
def test_a_pin_does_not_lift_the_users_own_wait_for_young_releases(mcpctl, indexes, words):
    indexes.release("helper", "1.1.0", at=days_ago(1))
    indexes.release("toy", "2.0.0", at=days_ago(1))
    os.environ.update(NPM_CONFIG_MIN_RELEASE_AGE="3", UV_EXCLUDE_NEWER="3 days")
    declare(mcpctl, words)
    mcpctl.spawn("lock")
    assert running(mcpctl) == "1.0.0+1.0.0"


def test_a_program_of_the_projects_own_is_left_to_its_package_json(mcpctl, indexes):
    write(mcpctl.project / "package.json", {})
    mcpctl.execute(["npm", "install", "--no-audit", "toy"]).expect(0)
    indexes.release("toy", "2.0.0")
    declare(mcpctl, NPX)
    assert "no pin: npx starts the one in node_modules" in mcpctl.terminal("lock").read()
    assert exported(mcpctl, "toy") == NPX and running(mcpctl) == "1.0.0+1.0.0"
    mcpctl("lock", "--check")


def test_docker_pins_the_digest_that_its_registry_names(mcpctl, indexes):
    """No engine runs here, so nothing is started."""
    plugins = str(Path(shutil.which("docker-buildx")).resolve().parent)
    write(mcpctl.home / ".docker/config.json", json.dumps({"cliPluginsExtraDirs": [plugins]}))
    image, first = f"{indexes.host}/team/toy:1", indexes.push("team/toy", "1")
    declare(mcpctl, ["docker", "run", "-i", "--rm", image])
    mcpctl("set", "toy", "lock_tools=false")
    mcpctl.spawn("lock")
    assert exported(mcpctl, "toy")[-1] == f"{image}@{first}"
    assert indexes.host not in (mcpctl.project / ".mcp.lock").read_text()
    mcpctl.execute(["docker", "buildx", "imagetools", "inspect", f"{image}@{first}"]).expect(0)

    second = indexes.push("team/toy", "1")
    assert mcpctl.spawn("outdated", "--json").json[0]["latest"] == second
    mcpctl.spawn("update", "--yes")
    assert exported(mcpctl, "toy")[-1] == f"{image}@{second}"


@pytest.mark.parametrize("start", ["pnpm dlx", "yarn dlx -q"])
def test_a_runner_without_a_cutoff_gets_a_version_for_each_package(mcpctl, indexes, start):
    indexes.release("other", "3.0.0", at=days_ago(10))
    declare(mcpctl, f"{start} --package toy --package other toy".split())
    mcpctl.spawn("lock")
    assert exported(mcpctl, "toy")[-4:] == ["toy@1.0.0", "--package", "other@3.0.0", "toy"]


def test_podman_pins_the_digest_that_skopeo_finds(mcpctl, indexes):
    """A stand-in takes podman's place, which only has to be there."""
    write(mcpctl.base / "bin/podman", "#!/bin/sh\n").chmod(0o755)
    os.environ["PATH"] += f"{os.pathsep}{mcpctl.base}/bin"
    image, digest = f"{indexes.host}/team/toy:1", indexes.push("team/toy", "1")
    declare(mcpctl, ["podman", "run", "-i", "--tls-verify=false", image])
    mcpctl("set", "toy", "lock_tools=false")
    mcpctl.spawn("lock")
    assert exported(mcpctl, "toy")[-1] == f"{image}@{digest}"


@pytest.mark.parametrize(
    "line",
    [
        "npx -y -p toy -p helper -c toy",
        "uvx --with helper,other --trusted-host 127.0.0.1 toy",
        "uv run --with toy,helper toy",
    ],
)
def test_the_other_packages_of_a_line_are_held_too(mcpctl, indexes, line):
    indexes.release("other", "1.0.0", at=days_ago(10))
    indexes.has_dates = False
    declare(mcpctl, line.split())
    mcpctl.spawn("lock")
    assert record(mcpctl)["companions"]["helper"] == "1.0.0"
    indexes.release("helper", "1.1.0", at=days_ago(5))
    for cache in (".npm", ".cache", ".local"):
        shutil.rmtree(mcpctl.home / cache, ignore_errors=True)
    assert "helper@1.0.0" in " ".join(exported(mcpctl, "toy")).replace("==", "@")
    assert running(mcpctl) == "1.0.0+1.0.0"
    assert mcpctl.spawn("outdated").out == "toy\t1.0.0\t1.0.0\t1.0.0\tnewer\n"
    mcpctl.spawn("update", "--yes")
    assert running(mcpctl) == "1.0.0+1.1.0"


@pytest.mark.parametrize(
    ("words", "version"), [(UVX, "2.0.0"), (["uv", "run", "--with", "toy", "toy"], "1.0.0")]
)
def test_the_look_up_has_the_python_that_the_launch_has(mcpctl, indexes, words, version):
    if not (newer := shutil.which("python3.13")) or sys.version_info >= (3, 13):
        pytest.skip("needs a second, newer Python")
    del os.environ["UV_PYTHON"]
    indexes.release("toy", "2.0.0", at=days_ago(5), python=">=3.13")
    os.environ["PATH"] = os.pathsep.join([str(Path(newer).resolve().parent), os.environ["PATH"]])
    mcpctl.execute(["uv", "venv", "--python", sys.executable]).expect(0)
    write(mcpctl.project / ".python-version", "{}.{}\n".format(*sys.version_info))
    declare(mcpctl, words)
    assert running(mcpctl) == f"{version}+1.0.0"
    mcpctl.spawn("lock")
    assert record(mcpctl)["version"] == version


@pytest.mark.parametrize("place", ["home", "project"])
def test_a_variable_that_an_npmrc_names_reaches_the_look_up_and_the_launch(mcpctl, indexes, place):
    indexes.token = os.environ["ACME_READ"] = "a-token-of-the-index"
    write(getattr(mcpctl, place) / ".npmrc", f"//{indexes.host}/:_authToken=${{ACME_READ}}\n")
    declare(mcpctl, NPX)
    mcpctl.spawn("lock")
    assert running(mcpctl) == "1.0.0+1.0.0"
    shutil.rmtree(mcpctl.home / ".npm")
    mcpctl("sync", "--client", "codex")
    driver = DRIVERS["codex"](mcpctl)
    driver.prepare()
    assert ("toy", "greet") in driver.tools(["toy"])


@pytest.mark.parametrize("words", WITH_CUTOFF)
def test_a_pin_keeps_to_a_teammates_minimum_release_age(repository, indexes, words):
    indexes.release("helper", "1.1.0", at=days_ago(1))
    declare(repository, words)
    repository("set", "toy", "lock_tools=false")
    repository.spawn("lock")
    assert running(repository) == "1.0.0+1.1.0"
    mcpctl = teammate_of(repository)
    mcpctl("trust", "--yes")
    settings = {".npmrc": "min-release-age=DAYS\n", ".config/uv/uv.toml": 'exclude-newer = "DAYS days"\n'}
    for name, text in settings.items():
        write(mcpctl.home / name, text.replace("DAYS", "3"))
    assert running(mcpctl) == "1.0.0+1.0.0"
    assert "minimum release age" in mcpctl("doctor", code=None).text
    for name, text in settings.items():
        write(mcpctl.home / name, text.replace("DAYS", "15"))
    for cache in (".npm", ".cache"):
        shutil.rmtree(mcpctl.home / cache, ignore_errors=True)
    assert "younger than your own minimum release age" in mcpctl.spawn("check", code=1).err


def test_a_mirror_without_dates_is_named_as_the_cause(mcpctl, indexes):
    declare(mcpctl, UVX)
    mcpctl.spawn("lock")
    indexes.has_dates = False
    shutil.rmtree(mcpctl.home / ".cache")
    said = mcpctl.spawn("check", code=1).err
    assert "gives no upload dates" in said and "withdrawn" not in said
    mcpctl.spawn("update", "--yes")
    assert running(mcpctl) == "1.0.0+1.0.0"


@pytest.mark.parametrize(
    "line", ["npx -y", "bunx", "pnpm dlx", "yarn dlx -q", "uvx", "pipx run", "pipx run --backend pip"]
)
def test_outdated_names_a_pin_that_its_publisher_has_withdrawn(mcpctl, indexes, line):
    declare(mcpctl, [*line.split(), "toy"])
    mcpctl("set", "toy", "lock_tools=false")
    mcpctl.spawn("lock")
    assert "publisher" not in mcpctl.spawn("outdated").err
    indexes.withdrawn.add(("toy", "1.0.0"))
    indexes.release("toy", "2.0.0", at=days_ago(5))
    word, said = (
        "yanked" if line.startswith(("uvx", "pipx")) else "deprecated",
        mcpctl.spawn("outdated", "--json"),
    )
    assert f"toy: its publisher has {word} 1.0.0" in said.err and said.json[0]["withdrawn"] == word
