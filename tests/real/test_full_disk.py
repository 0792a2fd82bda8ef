import pytest

pytestmark = pytest.mark.real

SCRIPT = """set -e
mkdir -p "$MCPCTL_HOME"; mount -t tmpfs -o size=128k none "$MCPCTL_HOME"; cd "$MCPCTL_HOME"
mcpctl add old --scope user -- x >/dev/null; cp config.toml "$HOME/before"
cat /dev/zero > filler 2>/dev/null || true
until mcpctl add new --scope user -- x >/dev/null; do
    mcpctl validate 2>/dev/null
    cmp -s config.toml "$HOME/before" || grep -q mcp_servers.new config.toml
    truncate -s -4096 filler
done
mcpctl list --json
"""


def test_a_disk_that_is_really_full(mcpctl):
    result = mcpctl.execute(["unshare", "--map-root-user", "--mount", "sh", "-c", SCRIPT]).expect(0)
    assert "No space left on device" in result.err
    assert [(each["name"], each["owner"]) for each in result.json] == [("new", "mcpctl"), ("old", "mcpctl")]
