"""Runs npm or uv in a sandbox that has no grant, and reaches only the package index."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from mcpctl.config.command_lines import CommandLine
from mcpctl.config.hosts import ANY, Host, parse_host
from mcpctl.config.packages import Package, Spec
from mcpctl.config.runner_settings import settings_files
from mcpctl.errors import Failed
from mcpctl.sandbox.confinement import Confinement
from mcpctl.sandbox.engines import Engine
from mcpctl.sandbox.launch import base_view, confined
from mcpctl.sandbox.proxy import Hosts, Proxy
from mcpctl.sandbox.runtime import files_of_program
from mcpctl.sandbox.view import Access, View
from mcpctl.system.processes import Finished, Start, run_async
from mcpctl.system.programs import SYSTEM_PATH, which

_URL = r"(?i)https?://[^\s'\"]+"


class Installer:
    def __init__(
        self,
        engine: Engine,
        confinement: Confinement,
        line: CommandLine,
        specs: list[Spec],
        cwd: Path,
        folder: Path,
        on_denial: Callable[[Host], None],
    ) -> None:
        """It writes only in `folder`."""
        self._engine, self._confinement, self._on_denial = engine, confinement, on_denial
        self._line, self._cwd, self.folder = line, cwd, folder
        self._specs = specs
        self._env = confinement.installer_env | line.variables
        self.path = self._env.get("PATH", SYSTEM_PATH)
        self.is_impatient = False  # With an installation to fall back on.
        self._named_by_npm: list[str] = []

    def tool(self, name: str) -> str:
        """The one that came with the runner, else the first on its PATH."""
        runner = which(self._line.program, self.path) or ""
        if found := which(name, os.pathsep.join([os.path.dirname(runner), self.path])):
            return os.path.abspath(found)
        raise Failed(f"{name} is needed to install it, and is not found", code="missing-program")

    def runtime(self) -> Iterator[Path]:
        """What an installed server needs too: its interpreter, or a package that the project has."""
        is_npm = self._line.runner.ecosystem == "npm"
        chosen = [each.value for each in self._line.given("-p --python")] + [self._env.get("UV_PYTHON")]
        names = ["node"] if is_npm else ["python3", "python", *filter(None, chosen)]
        for program in filter(None, (which(name, self.path) for name in names)):
            yield from files_of_program(
                Path(program).absolute(), self._env, self._confinement.state.paths.root
            )
        yield from self._projects_own() if is_npm else [self._uvs_pythons]

    @property
    def _uvs_pythons(self) -> Path:
        data = Path(self._env.get("XDG_DATA_HOME") or Path.home() / ".local/share")
        return Path(self._env.get("UV_PYTHON_INSTALL_DIR") or data / "uv/python")

    def _projects_own(self) -> Iterator[Path]:
        """Without it, npx would fetch a stranger's package of that name."""
        names = [each for spec in self._specs if spec.name for each in (spec.name, f".bin/{spec.name}")]
        for folder in (self._cwd, *self._cwd.parents):
            if any(os.path.exists(folder / "node_modules" / name) for name in names):
                yield from self._confinement.unless_led_away(
                    [folder / "node_modules", folder / "package.json"]
                )

    def local_sources(self) -> list[Path]:
        """The code on this machine that it is to install."""
        words = [each.text for each in self._specs if not each.name]
        options = self._line.given("--with-editable --with-requirements")
        return self._existing(words + [each.value or "" for each in options])

    def _existing(self, words: Iterable[str]) -> list[Path]:
        paths = [self._cwd / os.path.expanduser(word.removeprefix("file:")) for word in words if word]
        return list(self._confinement.unless_led_away(filter(os.path.exists, paths)))

    def _settings(self) -> list[Path]:
        """They may hold the index's token, so the server gets none of them."""
        files = settings_files(self._line, self._env, self._cwd)
        if self._line.runner.ecosystem == "npm":  # By that file, npm knows the project's folder.
            files += [files[0].with_name("package.json")]
        options = self._line.given("--constraints --overrides --build-constraints --find-links -c -b -f")
        return self._existing(
            [*map(str, files), *self._named_by_npm, *(each.value or "" for each in options)]
        )

    async def run(
        self, *command: str, stdin: str = "", env: dict[str, str] | None = None, reads: Sequence[Path] = ()
    ) -> Finished:
        is_npm = self._line.runner.ecosystem == "npm"
        found = await (self._hosts_of_npm() if is_npm else self._hosts_of_uv())
        named = [url for each in self._specs for url in re.findall(_URL, each.text)]
        hosts = [*found, *_hosts_in(named), *self._confinement.rules.install_domains]
        return await self._run(list(command), self._proxy(hosts), stdin, env, reads)

    def _proxy(self, hosts: list[str]) -> Proxy:
        """The user has chosen the index, so it may be on this machine."""
        return Proxy(Hosts(hosts, is_for_an_index=True), self._env, self._on_denial)

    @property
    def _index_options(self) -> list[str]:
        return Package(self._line, self._specs[0], []).index_options if self._specs else []

    async def _hosts_of_npm(self) -> list[str]:
        settings = await self._settings_of_npm()
        if (machines := Path(settings.get("globalconfig", ""))).name == "npmrc" and machines.is_file():
            self._named_by_npm.append(str(machines))
            settings = await self._settings_of_npm()
        if settings.get("cafile", "").endswith((".pem", ".crt", ".cer")):
            self._named_by_npm.append(settings["cafile"])
        return _hosts_in([value for key, value in settings.items() if key.rpartition(":")[2] == "registry"])

    async def _settings_of_npm(self) -> dict[str, str]:
        listing = [self.tool("npm"), "config", "list", "--json", *self._index_options]
        with suppress(ValueError):
            said = (await self._run(listing, self._proxy([]))).stdout
            return {key: str(value) for key, value in json.loads(said).items()}
        return {}

    async def _hosts_of_uv(self) -> list[str]:
        """Only its index knows where its files are. So uv plans first, which runs no package's code."""
        proxy = self._proxy([ANY])
        plan = [self.tool("uv"), "pip", "compile", "-", "--no-build", "--no-cache", *self._index_options]
        wanted = [f"{each.name}{each.extras}{each.wanted}" for each in self._specs if each.name]
        if not wanted or (await self._run(plan, proxy, "\n".join(wanted))).code:
            await self._run(plan, proxy, "setuptools")  # It has no wheel, and its build will need one such.
        return list(map(str, proxy.let_through))

    async def _run(
        self,
        command: list[str],
        proxy: Proxy,
        stdin: str = "",
        more: dict[str, str] | None = None,
        reads: Sequence[Path] = (),
    ) -> Finished:
        env = self._env | own_caches(self.folder) | {"UV_TOOL_DIR": str(self.folder / "tools")} | (more or {})
        env |= {
            "UV_PYTHON_DOWNLOADS": "never",
            "npm_config_update_notifier": "false",
            "npm_config_audit": "false",
        }
        env |= {"npm_config_fetch_retries": "0", "UV_HTTP_RETRIES": "0"} if self.is_impatient else {}
        self.folder.mkdir(parents=True, exist_ok=True)
        start = Start(command, env, self._cwd)
        async with confined(
            self._engine, self._confinement, start, self._view(command[0], reads), proxy
        ) as wrapped:
            return await run_async(wrapped, stdin=stdin.encode())

    def _view(self, program: str, reads: Sequence[Path]) -> View:
        confinement, line = self._confinement, self._line
        view, root = base_view(confinement, Path(program), self._env), confinement.state.paths.root
        tools = [self.tool(name) for name in (line.runner.tool, line.program)]
        programs = [file for each in tools for file in files_of_program(Path(each), self._env, root)]
        for path in [*programs, *self.runtime(), *self.local_sources(), *self._settings(), *reads]:
            view.show(path)
        view.show(self.folder, Access.WRITE)
        return view


def own_caches(folder: Path) -> dict[str, str]:
    npms = dict.fromkeys(("npm_config_cache", "NPM_CONFIG_CACHE"), str(folder / "npm"))
    return npms | {"XDG_CACHE_HOME": str(folder), "UV_CACHE_DIR": str(folder / "uv")}


def _hosts_in(urls: list[str]) -> list[str]:
    found = []
    for parts in map(urlsplit, urls):
        if host := parse_host(parts.netloc.rpartition("@")[2]):
            found.append(str(host._replace(port=host.port or (443 if parts.scheme == "https" else 80))))
    return found
