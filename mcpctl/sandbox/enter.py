"""The first program inside a sandbox. It is run as a script, and becomes the server.

Its arguments are a socket's number or `-`, the folder, and the command. The server's variables come under
other names, so that none of them, such as LD_PRELOAD, has a say in the programs that build the sandbox.
"""

import os
import signal
import socket
import sys

PREFIX = "MCPCTL_INSIDE_"
_FOR_NODE = {"NODE_USE_ENV_PROXY": "1", "NODE_NO_WARNINGS": "1"}  # It calls the first experimental.
WITH_A_PORT, WITHOUT_A_PORT = b"1", b"0"
PROXY_VARIABLES = (
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "http_proxy",
    "https_proxy",
    "npm_config_proxy",
    "npm_config_https_proxy",
)


def _hand_out(descriptor: int) -> str | None:
    """mcpctl gets the table of mounts to watch, and a port of this network, since no library takes a unix
    socket for its proxy. Returns the proxy's address, unless the network is the machine's own.
    """
    if sys.platform != "linux":
        raise NotImplementedError
    with socket.socket(fileno=descriptor) as outside, open("/proc/self/mountinfo", "rb") as mounts:
        if outside.recv(1) != WITH_A_PORT:
            socket.send_fds(outside, [b"."], [mounts.fileno()])
            return None
        with socket.create_server(("127.0.0.1", 0)) as listener:
            socket.send_fds(outside, [b"."], [mounts.fileno(), listener.fileno()])
            return f"http://127.0.0.1:{listener.getsockname()[1]}"


def main(descriptor: str, folder: str, *command: str) -> None:
    env = {name.removeprefix(PREFIX): value for name, value in os.environ.items() if name.startswith(PREFIX)}
    proxy = os.environ["HTTP_PROXY"] if descriptor == "-" else _hand_out(int(descriptor))
    if proxy:
        env = {
            name: value for name, value in env.items() if not name.lower().endswith(("_proxy", "_noproxy"))
        }
        env |= dict.fromkeys(PROXY_VARIABLES, proxy) | _FOR_NODE
    for name in ("SIGPIPE", "SIGXFSZ"):  # Python ignores them, and the server would too.
        signal.signal(signal.Signals[name], signal.SIG_DFL)
    try:
        os.chdir(folder)
        os.execve(command[0], command, env)
    except OSError as error:
        sys.exit(f"cannot use {error.filename} in its sandbox: {error.strerror}")


if __name__ == "__main__":
    main(*sys.argv[1:])
