import shlex

from support.provider import Provider
from support.servers import BROWSER


def set_up(computer):
    computer.program("op", "#!/bin/sh\nexit 1\n")  # The page only records the command.
    provider = computer.enter_context(Provider())
    computer.callback(provider.shutdown)
    computer.show(provider.base, "https://issues.example")
    computer.run(f"export BROWSER={shlex.quote(BROWSER)}")
    computer.move_in()
