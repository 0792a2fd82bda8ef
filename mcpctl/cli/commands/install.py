"""`mcpctl install`."""

import os
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from mcpctl.cli import options, output, prompts
from mcpctl.cli.connecting import waiting
from mcpctl.cli.inputs import read_argument
from mcpctl.cli.report import Reporter
from mcpctl.cli.views import config_rows
from mcpctl.cli.writing import Writer
from mcpctl.config.model import NEW_NAME
from mcpctl.config.paths import Scope, absolute
from mcpctl.config.workspace import Declared, Workspace
from mcpctl.connect.prepare import Preparer
from mcpctl.edit.add import AddOptions, NewEntry, add_servers, why_invalid
from mcpctl.edit.changes import Change, Report
from mcpctl.edit.secret_moves import SecretMover
from mcpctl.errors import BadUsage, Invalid, Refused
from mcpctl.formats import documents
from mcpctl.formats.jsonc import JSON
from mcpctl.formats.values import MISSING, Table
from mcpctl.secrets.mask import shown
from mcpctl.store.ownership import Claim
from mcpctl.store.transaction import Transaction
from mcpctl.system import shell

if TYPE_CHECKING:
    from mcpctl.packages.registry.answers import Question
    from mcpctl.packages.registry.offers import Offer
    from mcpctl.packages.registry.server_json import ServerJson

_MOST_NAMED = 8


def main(
    ctx: typer.Context,
    source: Annotated[str, typer.Argument(metavar="NAME[@VERSION]|FILE")],
    name: Annotated[str | None, Option("--name", metavar="NAME", help="What to call it here.")] = None,
    via: Annotated[
        Literal["npm", "pypi", "oci", "nuget", "remote"] | None, Option(help="Which way to run it.")
    ] = None,
    url: Annotated[str | None, Option("--url", metavar="URL", help="Which of its remotes to take.")] = None,
    inputs: Annotated[
        list[str] | None, Option("--input", metavar="K=V", help="One of its inputs. V may be a reference.")
    ] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Save it without asking.")] = False,
    scope: options.WriteScope = Scope.local,
    timeout: options.RegistryTimeout = 30,
    dry_run: options.DryRun = False,
    owner: options.Owner = None,
    adopt: options.Adopt = False,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Add a server from the MCP registry, or from a server.json.

    You are asked for the inputs that it requires, and see its command before it is saved. Secrets go into
    the secret store. Nothing is started.

    \b
    Examples:
      mcpctl install io.github.microsoft/playwright-mcp
      mcpctl install com.example/notes@1.2.0 --input 'NOTES_TOKEN=${NOTES_TOKEN}' --yes
      mcpctl install server.json --via remote --name notes --scope project
    """
    from mcpctl.packages.registry.answers import Answers
    from mcpctl.packages.registry.offers import choose
    from mcpctl.packages.registry.server_json import short_name

    given = _given(inputs or [])
    if name is not None and not NEW_NAME.fullmatch(name):
        raise BadUsage("a new name may have only letters, digits, - and _")
    writer = Writer(ctx, Reporter(as_json, dry_run))
    workspace = writer.workspace
    workspace.require_readable(scope)
    server = _published(workspace, source, timeout)
    place = Declared(workspace.source(scope), name or short_name(server.name))
    name, earlier = (
        place.name,
        workspace.entry_if(place, place.raw).config if place.raw is not MISSING else {},
    )
    offer, others = choose(server, via, url, earlier)
    if not offer.is_in(earlier):
        if place.raw is not MISSING and not force:
            hint = "Give this one another name with --name, or replace that one with --force."
            taken = Change(name, scope, place.source.path, "refused", "collision", "is another server", hint)
            writer.write(lambda *_: Report([taken]), Claim())
        earlier = {}

    mover, may_ask = SecretMover(workspace, output.note), writer.may_ask
    answers = Answers(
        given,
        lambda question: _ask(question) if may_ask and not (yes and question.input.default) else None,
        lambda secret, key: mover.reference_to(secret, name, key),
    )
    config, warnings = offer.entry(answers, earlier)
    answers.require_all()
    writer.keep_out_of_history(mover.secrets.values())
    config |= (
        {"description": server.description} if server.description and "description" not in earlier else {}
    )
    if problem := why_invalid(name, config, is_new=True):
        raise Invalid(f"cannot install '{name}': {problem}")

    def work(transaction: Transaction, claim: Claim) -> Report:
        how = AddOptions(claim, keep_earlier_keys=True)
        report = add_servers(transaction, workspace, scope, [NewEntry(name, config)], how)
        if not report.refusals:
            mover.store_with(transaction)
        return report

    optional = [key for key, is_required in answers.keys.items() if not (is_required or answers.has(key))]
    _show(server, name, config, offer, others, optional)
    for text in warnings:
        output.warning(text)
    claim = options.claim_of(owner, adopt, force)
    would_write = any(change.is_write for change in work(Transaction(), claim).changes)
    if (would_write or may_ask) and not (yes or dry_run or (may_ask and prompts.confirm("Save it?"))):
        raise Refused("nothing was saved", None if may_ask else "To save it, add --yes.")
    writer.write(work, claim)
    if not (dry_run or as_json):
        output.note(
            f"Next, start it with `mcpctl check {shell.quote(name)}`, and pass it on with `mcpctl sync`."
        )


def _given(inputs: list[str]) -> dict[str, list[str]]:
    given: dict[str, list[str]] = {}
    for text in inputs:
        key, sign, value = text.partition("=")
        if not (key.lstrip("-") and sign):
            raise BadUsage("--input takes K=V")  # The text is not repeated, since it may be a secret.
        given.setdefault(key.lstrip("-"), []).append(value)
    return given


def _published(workspace: Workspace, source: str, seconds: float) -> "ServerJson":
    from mcpctl.packages.registry.server_json import read_server_json

    path = absolute(source, workspace.paths.start)
    if source == "-" or source.endswith(".json") or (os.path.exists(path) and not os.path.isdir(path)):
        text, label = read_argument(source, workspace, JSON)
        return read_server_json(documents.parse(text, label, JSON), label)
    name, _, version = source.partition("@")
    if "/" not in name:
        hint = f"Find its whole name with: mcpctl search {shell.quote(source.strip('@').rpartition('/')[2])}"
        raise BadUsage(f"'{source}' is neither a file nor a name such as com.example/notes", hint)

    from mcpctl.connect.runtime import run_async
    from mcpctl.packages.registry.api import Registry

    preparer = Preparer(workspace, output.warning)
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


def _show(
    server: "ServerJson", name: str, config: Table, offer: "Offer", others: list["Offer"], optional: list[str]
) -> None:
    from mcpctl.packages.registry.offers import REMOTE, cautions

    def some(words: list[str]) -> str:
        more = len(words) - _MOST_NAMED
        return ", ".join(words[:_MOST_NAMED]) + f" and {more} more" * (more > 0)

    masked = shown({key: value for key, value in config.items() if key != "description"}, None)
    line = [masked.pop("command"), *masked.pop("args")] if "command" in masked else []
    ways = [
        f"--url {each.label}" if each.via == offer.via == REMOTE else f"--via {each.via}" for each in others
    ]
    facts = [
        ("server", f"{server.name} {server.version}"),
        ("name", name),
        ("command", output.command_line(line)),
        *config_rows(masked),
        ("published at", offer.other_index and f"{offer.other_index}, but your own index is asked"),
        ("optional inputs", some(optional)),
        ("other ways", some([way for way in dict.fromkeys(ways) if way != f"--via {offer.via}"])),
    ]
    width = max(len(label) for label, text in facts if text)
    for label, text in [fact for fact in facts if fact[1]]:
        output.verbatim(f"{label:{width}}  {text}")
    for text in cautions(config):
        output.warning(text)
    if runner := offer.lacking_runner:
        output.warning(f"it needs {runner}, which is not on your PATH.")
