import shlex

from support.provider import Provider
from support.servers import BROWSER


def set_up(computer):
    provider = computer.enter_context(Provider())
    computer.callback(provider.shutdown)
    computer.show(provider.base, "https://issues.example")
    computer.run(f"export BROWSER={shlex.quote(BROWSER)}")
    computer.run("mcpctl sync")
