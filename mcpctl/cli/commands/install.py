import os
from typing import TYPE_CHECKING, Literal

from mcpctl.cli import options, output, prompts
from mcpctl.cli.connecting import run_async, waiting
from mcpctl.cli.inputs import read_argument
from mcpctl.cli.options import argument, option, switch
from mcpctl.cli.views import config_rows
from mcpctl.cli.writing import Writer, writes
from mcpctl.config.model import NEW_NAME
from mcpctl.config.paths import absolute
from mcpctl.config.scopes import Scope
from mcpctl.connect.prepare import Preparer
from mcpctl.edit.add import NewEntry, add_servers
from mcpctl.edit.changes import Change, Edit, Report
from mcpctl.edit.secret_moves import SecretMover
from mcpctl.errors import BadUsage, Refused, listed
from mcpctl.formats import documents
from mcpctl.formats.jsonc import JSON
from mcpctl.formats.values import without
from mcpctl.problem import Problem
from mcpctl.secrets.mask import shown
from mcpctl.shell import mcpctl
from mcpctl.state.sources import Declared
from mcpctl.state.state import State

if TYPE_CHECKING:
    from mcpctl.packages.registry.answers import Question
    from mcpctl.packages.registry.install import Filled, Installation
    from mcpctl.packages.registry.server_json import ServerJson

_MOST_NAMED = 8


@writes("owner", "adopt", "force", "allow_inline_secrets", "no_sync")
def main(
    writer: Writer,
    source: str = argument("NAME[@VERSION]|FILE"),
    name: str | None = option("--name NAME", "Give it this name."),
    via: Literal["npm", "pypi", "oci", "nuget", "remote"] | None = option(
        "", "Use this kind of package, or its remote."
    ),
    url: str | None = option("--url URL", "Use this one of its remotes."),
    inputs: list[str] | None = option(
        "--input KEY=VALUE", "Give one of its inputs. VALUE may be a reference."
    ),
    yes: bool = switch("--yes -y", "Save it without asking."),
    scope: options.WriteScope = Scope.local,
    timeout: options.RegistryTimeout = 30,
    store_secrets: options.StoreSecrets = None,
) -> None:
    """Add a server from the MCP registry, or from a server.json.

    You are asked for the inputs that it requires, and see its command before it is saved. Secrets go into
    the secret store. Nothing is started.

    Examples:
      mcpctl install io.github.microsoft/playwright-mcp
      mcpctl install com.example/notes@1.2.0 --input 'TOKEN=${TOKEN}' --yes
      mcpctl install server.json --via remote --name notes --scope project
    """
    from mcpctl.clients.locations import is_a_clients_file
    from mcpctl.packages.registry.install import Installation
    from mcpctl.packages.registry.server_json import short_name

    given = _given(inputs or [])
    if name is not None and not NEW_NAME.fullmatch(name):
        raise BadUsage("a new name may have only letters, digits, - and _")
    state, may_ask = writer.state, writer.may_ask
    state.require_readable(scope)
    server = _published(state, source, timeout)
    place = Declared(state.source(scope), name or short_name(server.name))
    installation = Installation(state, place, server, via, url)
    if installation.replaces_another and not writer.claim.force:
        hint = "Give this one another name with --name, or replace that one with --force."
        detail = "already exists as another server"
        taken = Change(place.name, scope, place.source.path, "refused", Problem("collision", detail, hint))
        writer.write(lambda _: Report([taken]))

    def ask(question: "Question") -> str | None:
        return _ask(question) if may_ask and not (yes and question.input.default) else None

    mover = SecretMover(state, output.note)
    writer.stores_exposed_secrets = False
    stores = store_secrets is not False and not is_a_clients_file(state, place.source.path)
    filled = installation.filled(given, ask, mover, stores=stores)
    writer.keep_out_of_history(filled.secrets)

    def work(edit: Edit) -> Report:
        edit.transaction.secrets.update(filled.secrets)
        report = add_servers(edit, scope, [NewEntry(place.name, filled.config)])
        if not report.refusals:
            mover.store_with(edit)
        return report

    _show(server, installation, filled)
    changes_nothing = not mover.secrets and all(
        c.action == "unchanged" for c in work(writer.new_edit()).changes
    )
    if not (yes or writer.dry_run or changes_nothing or (may_ask and prompts.confirm("Save it?"))):
        raise Refused("nothing was saved", None if may_ask else "To save it, add --yes.")
    writer.write(work, named=[place.name])
    if not (writer.dry_run or writer.as_json):
        output.note(f"To see whether it works: {mcpctl('check', place.name)}")


def _given(inputs: list[str]) -> dict[str, list[str]]:
    given: dict[str, list[str]] = {}
    for text in inputs:
        key, sign, value = text.partition("=")
        if not (key.lstrip("-") and sign):
            raise BadUsage("--input takes K=V")  # The text is not repeated, since it may be a secret.
        given.setdefault(key.lstrip("-"), []).append(value)
    return given


def _published(state: State, source: str, seconds: float) -> "ServerJson":
    from mcpctl.packages.registry.server_json import read_server_json

    path = absolute(source, state.paths.start)
    if source == "-" or source.endswith(".json") or (os.path.exists(path) and not os.path.isdir(path)):
        text, label = read_argument(source, state, JSON)
        return read_server_json(documents.parse(text, label, JSON), label)
    name, _, version = source.partition("@")
    if "/" not in name:
        hint = f"Find its whole name with: {mcpctl('search', source.strip('@').rpartition('/')[2])}"
        raise BadUsage(f"'{source}' is neither a file nor a name such as com.example/notes", hint)

    from mcpctl.packages.registry.api import Registry

    preparer = Preparer(state, output.warning)
    registry = Registry(preparer, seconds)
    with waiting("Asking the registry", preparer, [registry.entry]):
        listing = run_async(lambda: registry.version(name, version or "latest"))
    if listing.status != "active":
        output.warning(": ".join(filter(None, [f"{name} is {listing.status}", listing.status_message])))
    return read_server_json(listing.server, "the registry's answer")


def _ask(question: "Question") -> str | None:
    spec = question.input
    notes = [
        "hidden, for the secret store" * question.is_secret,
        f"one of {', '.join(spec.choices)}" * bool(spec.choices),
        f"Enter takes {spec.default}"
        if spec.default
        else f"such as {spec.placeholder}" * bool(spec.placeholder),
    ]
    if spec.description:
        output.note(spec.description)
    details = "; ".join(filter(None, notes))
    return prompts.ask(f"{question.key}{f' ({details})' if details else ''}:", hidden=question.is_secret)


def _show(server: "ServerJson", installation: "Installation", filled: "Filled") -> None:
    from mcpctl.packages.registry.offers import REMOTE

    offer, config = installation.offer, filled.config

    masked = shown(without(config, "description"), None)
    line = [masked.pop("command"), *masked.pop("args")] if "command" in masked else []
    ways = [
        f"--url {each.label}" if each.via == offer.via == REMOTE else f"--via {each.via}"
        for each in installation.others
    ]
    facts = [
        ("server", f"{server.name} {server.version}"),
        ("name", installation.name),
        ("command", output.command_line(line)),
        *config_rows(masked),
        ("published at", offer.other_index and f"{offer.other_index}, but your own index is asked"),
        ("optional inputs", listed(filled.optional_inputs, _MOST_NAMED)),
        (
            "other ways",
            listed([way for way in dict.fromkeys(ways) if way != f"--via {offer.via}"], _MOST_NAMED),
        ),
    ]
    width = max(len(label) for label, text in facts if text)
    for label, text in [fact for fact in facts if fact[1]]:
        output.verbatim(f"{label:{width}}  {text}")
    for text in filled.warnings:
        output.warning(text)
    if runner := offer.lacking_runner:
        output.warning(f"it needs {runner}, which is not on your PATH.")
