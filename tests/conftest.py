import gc
import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers
from support.machine import Machine
from support.provider import Provider
from support.servers import BROWSER, Plain, Web

from mcpctl.clients.registry import all_clients

pytest.register_assert_rewrite("support.differential", "support.toml_files")

# Seeded and quick. MCPCTL_TEST_EXAMPLES turns the property tests into a longer fuzz run.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("MCPCTL_TEST_EXAMPLES", "150")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# It would mix in constants from whichever modules the earlier tests of this process have imported.
providers.is_local_module_file = lambda path: False

# Most commands run in this process, where each collection would walk all that pytest has loaded.
gc.set_threshold(50_000)

# A shell makes its background jobs ignore Ctrl-C, and the tests' children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

SAMPLES = os.environ.get("MCPCTL_TEST_SAMPLES")
OWN_PROGRAMS = str(Path(sys.executable).parent)
MACHINES_PATH = os.environ["PATH"]
OF_THE_SYSTEM = ("LD_LIBRARY_PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP")
CLEAN_ENVIRONMENT = {
    "LANG": "C.UTF-8",
    "MCPCTL_TRACEBACK": "1",
    "MCP_TIMEOUT": "100000",  # A busy machine is no failure.
    "TERM": "xterm",
    "MCPCTL_SHELL": "sh",
    "MCPCTL_REGISTRY": "http://127.0.0.1:9",  # So that no test can reach the real one.
    "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
    **{name: os.environ[name] for name in OF_THE_SYSTEM if name in os.environ},
}


@pytest.fixture(scope="session")
def plain_path(tmp_path_factory):
    """The machine's programs, without the clients and runners whose presence changes what a sync writes."""
    if sys.platform == "win32":  # Its tests want Node, and links need a privilege there.
        return MACHINES_PATH
    folder = tmp_path_factory.mktemp("bin")
    passed_over = {
        "npx",
        "uvx",
        "node",
        "docker",
        "bwrap",  # Only the tests with real programs may need it.
        *(name for each in all_clients() for name in each.programs),
    }
    for source in filter(os.path.isdir, MACHINES_PATH.split(os.pathsep)):
        for name in set(os.listdir(source)) - passed_over:
            (folder / name).symlink_to(Path(source, name).absolute())
            passed_over.add(name)
    return os.pathsep.join([OWN_PROGRAMS, str(folder)])


@pytest.fixture
def whole_path(mcpctl):
    os.environ["PATH"] = os.pathsep.join([OWN_PROGRAMS, MACHINES_PATH])


@pytest.fixture(autouse=True)
def mcpctl(tmp_path, plain_path):
    """Every test gets a home of its own, and an environment built from nothing."""
    outer, folder = dict(os.environ), os.getcwd()
    os.environ.clear()
    os.environ.update(CLEAN_ENVIRONMENT, PATH=plain_path)
    yield Machine(tmp_path.resolve()).enter()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(outer)


@pytest.fixture
def no_sync(mcpctl):
    """Each edit gets --no-sync, for a test of what `sync` makes of a config that is ahead of the clients."""
    mcpctl.edits_sync = False


@pytest.fixture
def samples():
    """Other people's files, which the project does not ship. docs/architecture.md names the folders."""
    if not SAMPLES:
        pytest.skip("MCPCTL_TEST_SAMPLES names no folder of sample files")
    return Path(SAMPLES)


@pytest.fixture
def repository(mcpctl):
    if not shutil.which("git"):
        pytest.skip("needs git")
    mcpctl.git("init", "-q")
    return mcpctl


@pytest.fixture
def plain(mcpctl):
    """Declares a plain stdio server, and returns its log."""

    def declare(name, *quirks, flags="", canned=None):
        server = Plain(mcpctl.base / f"{name}.log", *quirks)
        env = ["-e", f"CANNED={json.dumps(canned)}"] if canned else []
        mcpctl("add", name, *flags.split(), *env, "--", *server.command)
        return server

    return declare


@pytest.fixture
def web(mcpctl):
    """Starts a remote server on loopback."""
    started = []

    def start(kind):
        started.append(Web(mcpctl.base / f"web{len(started)}.log", kind))
        return started[-1]

    os.environ.update(BROWSER=BROWSER)
    yield start
    for server in started:
        server.stop()


@pytest.fixture
def provider(mcpctl):
    os.environ.update(BROWSER=BROWSER)
    with Provider() as started:
        yield started
        started.shutdown()
