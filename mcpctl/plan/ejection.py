"""What a client gets in the place of a launcher, so that it can do without mcpctl."""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from mcpctl.clients import doubts
from mcpctl.clients.adapter import Client
from mcpctl.clients.convert import ClientEntry, native
from mcpctl.clients.variables import Inexpressible
from mcpctl.config.compare import with_references
from mcpctl.config.keys import Role
from mcpctl.config.model import SANDBOX, keys_where
from mcpctl.config.references import BadReference, Reference, Text, escape, map_texts, parse
from mcpctl.config.scopes import Scope
from mcpctl.config.session_variables import ALWAYS_PASSED
from mcpctl.facts.facts import Facts
from mcpctl.facts.program_paths import ProgramPaths
from mcpctl.formats.values import Table, without
from mcpctl.plan import on_windows
from mcpctl.plan.candidates import Candidate
from mcpctl.plan.forms import Form, Placement
from mcpctl.policy.tool_rules import ToolRules
from mcpctl.problem import Code, Problem
from mcpctl.secrets.detect import literal_secrets

_NO_ROOT = "the project's root as its folder, so start the client there"
_MAY_GO = ("inherit_env", "oauth", "scopes", "oauth_resource")


@dataclass(frozen=True, eq=False)
class Ejection:
    secrets: Mapping[str, str]
    env_files: Mapping[tuple[Path, str], Mapping[str, str]]  # By the project's root and the server's name.
    accepted: frozenset[str]  # These servers may lose their restrictions.
    withheld: frozenset[tuple[str, str]] = frozenset()  # By client, the user's that a project has ruled out.
    kept: frozenset[tuple[str, str]] = frozenset()  # By client, those that an earlier eject has kept there.

    def accepts(self, client: Client, name: str) -> bool:
        return name in self.accepted or (client.id, name) in self.kept

    def wanting_secrets(self, ours: Candidate) -> bool:
        return bool(ours.entry.inputs.secrets or ours.has_literal_secret or "env_file" in ours.config)

    def in_place_of(self, facts: Facts, launcher: Placement, paths: ProgramPaths) -> Placement:
        ours, client, location = launcher.ours, launcher.client, launcher.location
        if not ours.entry.enabled and self.wanting_secrets(ours):
            off = left_out(launcher, "unsupported", "it is switched off, so its secrets are not written out")
            # In a project it may be only a switch for a lower scope's entry, which is no loss.
            return off if ours.audience == "user" else off._replace(problem=None)
        rules = _lacking_keys(client, ours.config, keys_where(role=Role.TOOL_RULE))
        held = ["disabled_tools"] * _denies_them_itself(facts, client, ours)
        restrictions = [*(key for key in rules if key not in held), *_other_restrictions(facts, ours)]
        if restrictions and ours.entry.enabled and not self.accepts(client, ours.entry.name):
            return left_out(launcher, "not-restricted", f"it would lose {', '.join(restrictions)}")
        is_confined = ours.entry.enabled and SANDBOX in ours.config
        if is_confined and (refusal := facts.state.forbidding(without(ours.entry.config, SANDBOX))):
            return left_out(launcher, "not-restricted", f"without mcpctl {refusal.message}")
        others = _lacking_keys(client, ours.config, _MAY_GO)
        is_private = ours.audience != "shared" and location is not None and facts.can_hide(location.target)
        try:
            rewriting = _Rewriting(facts, self, launcher, paths, is_private)
            theirs = rewriting.first_that_fits(without(ours.config, SANDBOX, *rules, *others))
        except (Inexpressible, BadReference) as reason:
            return left_out(launcher, "unsupported", f"the client has no form for it ({reason})")
        login = ["your login, so the client will ask for one"] * bool(facts.state.login_of(ours.config))
        theirs = replace(theirs, lost=[*restrictions, *others, *login, *rewriting.losses])
        if client.name_key:
            theirs = replace(theirs, table={client.name_key: ours.entry.name, **theirs.table})
        written_out = list(dict.fromkeys(rewriting.written_out))
        return launcher._replace(
            form=Form.NATIVE, theirs=theirs, keeps_other_forms=False, is_ejected=True, written_out=written_out
        )


def left_out(placement: Placement, code: Code, why: str) -> Placement:
    """The team's launcher stays, since the others may go on with mcpctl."""
    form = Form.UNTOUCHED if placement.ours.audience == "shared" else Form.ABSENT
    return Placement(placement.ours, placement.client, form, placement.location, problem=Problem(code, why))


def _lacking_keys(client: Client, config: Table, keys: tuple[str, ...]) -> list[str]:
    address = {"command": "x"} if "command" in config else {"url": "https://example.com"}

    def has_a_form(key: str) -> bool:
        with suppress(Inexpressible):
            return bool(native(client, address | {key: config[key]}, in_project=False))
        return False

    # A stored secret of the OAuth settings is written out like any other.
    return [key for key in keys if key in config and "${" not in str(config[key]) and not has_a_form(key)]


def _denies_them_itself(facts: Facts, client: Client, ours: Candidate) -> bool:
    """In the user's settings, which an import leaves. Where scopes merge, a project could lift those."""
    limits = [] if client.merging else client.limits(facts.settings_of(client), ours.entry.name)
    denied = {tool for each in limits if each.scope is Scope.user for tool in each.denied}
    return ours.audience != "shared" and denied.issuperset(ours.config.get("disabled_tools", ()))


def _other_restrictions(facts: Facts, ours: Candidate) -> Iterator[str]:
    entry, scope = ours.entry, Scope.user if ours.audience == "user" else Scope.local
    assert entry.server
    if entry.server.sandbox:
        yield "its sandbox"
    if entry.is_guarded_in_clients:
        yield "the lock's guard of its tools"
    if ToolRules(
        entry.name, entry.server, facts.state.settings_up_to(scope).disabled_tools
    ).may_match_patterns:
        yield "the setting disabled_tools"
    if ours.follows_patches:
        yield "what your projects change in it"


@dataclass
class _Rewriting:
    """It fills in what only mcpctl could, and no more than the client needs."""

    facts: Facts
    ejection: Ejection
    launcher: Placement
    paths: ProgramPaths
    is_private: bool  # Its file may hold secrets.
    losses: list[str] = field(default_factory=list)
    written_out: list[str] = field(default_factory=list)

    def first_that_fits(self, config: Table) -> ClientEntry:
        client, in_project = self.launcher.client, self.launcher.ours.audience != "user"
        failure = Inexpressible()
        if self.launcher.ours.audience != "shared" and not self.facts.is_across_wsl(client):
            config = self.paths.put_into(client, config)  # First, since it may refer to PATH.
        for fills_variables in (False, True)[: 1 + self.is_private]:
            self.losses, self.written_out = [], []
            filled = self._filled(config, fills_variables=fills_variables)
            for form in _ways_to_start(filled):
                try:
                    theirs = native(client, self._for_this_machine(form), in_project=in_project)
                except Inexpressible as reason:
                    failure = reason
                else:
                    self.losses += [
                        f"mcpctl's handling of {each}" for each in [doubts.about_values(client, form)] if each
                    ]
                    return theirs
        raise failure

    def _filled(self, config: Table, *, fills_variables: bool) -> Table:
        ours, state = self.launcher.ours, self.facts.state
        if literal := literal_secrets(config):
            if not self.is_private:
                raise Inexpressible("a secret, in a file that git tracks or that is the team's")
            self.written_out += [each.field for each in literal]
        from_file = self.ejection.env_files.get((state.paths.root, ours.entry.name))
        if "env_file" in config and self.is_private and from_file is not None:
            self.written_out.append(f"the values of {config['env_file']}")
            variables = {name: escape(value) for name, value in from_file.items()}
            env = {"env": variables | config.get("env", {})} if "command" in config else {}
            config = without(config, "env_file") | env
        if fills_variables and "url" in config:
            config = with_references(config)
        values = self.facts.env_files.values_with(dict(from_file or {}))

        def part_of(text: Text, part: Reference) -> str:
            if part.kind == "secret":
                return self._secret(text, part.name)
            if part.kind == "workspace":
                return self._root()
            if not (fills_variables or (self.is_private and part.name in (from_file or ()))):
                return part.written
            if part.name not in ALWAYS_PASSED:  # Those are no secrets.
                self.written_out.append(f"${part.name}")
            return escape(values.expand((part,)))

        def filled(text: Text) -> str:
            parts = parse(text.value) if text.expands else ()
            pieces = [escape(each) if isinstance(each, str) else part_of(text, each) for each in parts]
            return "".join(pieces) if text.expands else text.value

        config = dict(map_texts(config, filled))
        if fills_variables and not self.launcher.client.can_forward_variables:
            passed = {
                name: values.variables[name]
                for name in config.pop("env_vars", [])
                if name in values.variables
            }
            self.written_out += [f"${name}" for name in passed]
            config |= {"env": {name: escape(each) for name, each in passed.items()} | config.get("env", {})}
        return self._with_its_folder(config)

    def _secret(self, text: Text, name: str) -> str:
        if not self.is_private:
            is_whole = text.path[0] == "env" and text.value == f"${{secret:{name}}}"
            variable = text.path[-1] if is_whole else re.sub(r"\W|^(?=\d)", "_", name).upper()
            self.losses.append(f"the secret '{name}', and needs the variable {variable} instead")
            return f"${{{variable}}}"
        if name not in self.ejection.secrets:
            raise Inexpressible(f"the secret '{name}', which cannot be read")
        self.written_out.append(name)
        return escape(self.ejection.secrets[name])

    def _root(self) -> str:
        ours = self.launcher.ours
        if self.launcher.client.dialect.has_workspace:
            return "${workspaceFolder}"
        if ours.audience == "personal":
            return escape(str(self.facts.state.paths.root))
        self.losses.append(_NO_ROOT)
        return "."

    def _with_its_folder(self, config: Table) -> Table:
        ours, client, root = self.launcher.ours, self.launcher.client, self.facts.state.paths.root
        if ours.audience != "shared":
            config |= {key: self.facts.with_home(config[key]) for key in ("command", "cwd") if key in config}
        needs_the_root = not ours.entry.user_decides("cwd") and doubts.about_the_folder(
            client, config, lambda word: self.facts.exists(root / word)
        )
        if needs_the_root and ours.audience == "personal":
            return config | {"cwd": str(Path(escape(str(root)), config.get("cwd", "")))}
        self.losses += [_NO_ROOT] * bool(needs_the_root)
        return config

    def _for_this_machine(self, config: Table) -> Table:
        client = self.launcher.client
        if self.launcher.ours.audience == "shared":
            return config
        if self.facts.is_across_wsl(client):
            return on_windows.from_wsl(self.facts, client, config, is_tracked=not self.is_private)
        if sys.platform == "win32":
            return on_windows.for_windows(self.facts, client, config, is_tracked=not self.is_private)
        return config


def _ways_to_start(config: Table) -> Iterator[Table]:
    """As it is, and then through programs that do what a client has no key for."""
    yield config
    if "command" not in config or sys.platform == "win32":
        return
    if "cwd" in config:
        yield _with_cd(config)
    if "PATH" in config.get("env", {}) and "=" not in config["command"]:
        yield (with_path := _with_env(config))
        yield from [_with_cd(with_path)] if "cwd" in config else []


def _with_cd(config: Table) -> Table:
    return _behind(without(config, "cwd"), "sh", "-c", 'cd "$0" && exec "$@"', config["cwd"])


def _with_env(config: Table) -> Table:
    variables = config["env"]
    return _behind(config | {"env": without(variables, "PATH")}, "env", f"PATH={variables['PATH']}")


def _behind(config: Table, program: str, *words: str) -> Table:
    return config | {"command": program, "args": [*words, config["command"], *config.get("args", [])]}
