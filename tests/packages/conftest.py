import os
import shlex

import pytest
from support.machine import write
from support.registry import Registry
from support.servers import BROWSER, Plain


@pytest.fixture
def changing(plain):
    """A team's server whose tools a test can change."""
    server = plain("notes", "tools-from-file", flags="--scope project")
    server.offer(read="Reads a note.", echo="Says it back.")
    return server


class Image(Plain):
    """A stand-in for docker, with one image. tests/real has the real runners."""

    def __init__(self, base):
        super().__init__(base / "image.log", "tools-from-file")
        self._digest, self._broken = base / "digest", base / "broken"
        script = f"""#!/bin/sh
            [ "$1" = buildx ] && exec cat {self._digest}
            [ -e {self._broken} ] && case "$*" in *"$(cat {self._broken})"*) exit 1;; esac
            exec {shlex.join(self.command)} "$@"
            """
        write(base / "bin" / "docker", script).chmod(0o755)

    def release(self, digit, *, is_broken=False, **tools):
        digest = f"sha256:{str(digit) * 64}"
        write(self._digest, {"digest": digest})
        self.offer(**tools or {"read": "Reads."})
        if is_broken:
            write(self._broken, digest)
        return digest

    @property
    def last_started(self):
        return next(word for word in self.events("start")[-1]["args"] if "team/notes" in word)


@pytest.fixture
def image(mcpctl):
    os.environ.update(PATH=f"{mcpctl.base}/bin:{os.environ['PATH']}")
    started = Image(mcpctl.base)
    started.first = started.release(1)
    words = ["docker", "run", "-i", "--rm", "images.example:5000/team/notes", "--quiet"]
    mcpctl("add", "notes", "--scope", "project", "--", *words)
    return started


@pytest.fixture
def registry(mcpctl):
    with Registry() as served:
        os.environ.update(MCPCTL_REGISTRY=served.url, BROWSER=BROWSER)
        yield served
        served.is_over.set()
        served.shutdown()
