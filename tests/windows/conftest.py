"""Tests for Windows' own Python and Node. `.ci/wine` installs those, and runs these under Wine."""

import os
import sys

import pytest
from support.machine import SUPPORT, Machine, write
from support.servers import Logged


@pytest.fixture
def mcpctl(mcpctl):
    """With a space and accents in every path. npx finds the installed packages, and asks no registry."""
    machine = Machine(mcpctl.base / "Zoë Ångström").enter()
    del os.environ["HOME"], os.environ["MCPCTL_SHELL"]
    os.environ.update(
        APPDATA=str(machine.home / "AppData" / "Roaming"),
        LOCALAPPDATA=str(machine.home / "AppData" / "Local"),
        DO_NOT_TRACK="1",
        NPM_CONFIG_OFFLINE="true",
        NPM_CONFIG_UPDATE_NOTIFIER="false",
    )
    return machine


@pytest.fixture
def batch_file(mcpctl):
    """Puts NAME.cmd on PATH, which starts a server that records its arguments. Returns that one's log."""

    def make(name, before=""):
        log = Logged(mcpctl.base / f"{name}.log")
        # cmd.exe reads a file in the console's code page, so the accents come from its own path.
        line = f'"{sys.executable}" "{SUPPORT / "witness.py"}" "%~dp0..\\{name}.log" {name} %*'
        write(mcpctl.base / "bin" / f"{name}.cmd", f"@echo off\r\n{before}{line}\r\n")
        return log

    os.environ["PATH"] = f"{mcpctl.base / 'bin'};{os.environ['PATH']}"
    return make
