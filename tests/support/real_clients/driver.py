import re
import subprocess

from support.machine import PATIENCE

CLIENT_PATIENCE = 3 * PATIENCE  # A client starts a dozen servers, and itself takes long on a busy machine.


class Driver:
    """Runs one real client in a test's home and project, without an account."""

    def __init__(self, mcpctl):
        self.mcpctl, self.home, self.project = mcpctl, mcpctl.home, str(mcpctl.project)

    def prepare(self):
        """Sets up what a user has who trusted the project and switched telemetry off."""

    def tools(self, awaited):
        """Runs the client, and gives a (server, tool) pair for each tool that it offers.

        `awaited` names the servers to wait for, where the client never says that it has started them all.
        """
        raise NotImplementedError

    def run(self, *command):
        done = subprocess.run(command, input="", capture_output=True, text=True, timeout=CLIENT_PATIENCE)
        print(done.stdout, done.stderr)  # For pytest to show when the test fails.
        done.check_returncode()
        return without_colours(done.stdout)


def without_colours(text):
    return re.sub(r"\x1b\[[0-9;]*m", "", text)
