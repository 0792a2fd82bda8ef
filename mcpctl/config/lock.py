"""What a lock file holds: one record for each server of the config file beside it."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from mcpctl.config.mistakes import validated
from mcpctl.config.packages import NoPin, Package, find_package, package_of
from mcpctl.config.paths import LOCK
from mcpctl.config.pins import CUTOFF, Pin, as_cutoff
from mcpctl.config.runners import VERSIONS, is_version
from mcpctl.errors import InvalidFile
from mcpctl.formats import documents
from mcpctl.formats.documents import Document
from mcpctl.formats.toml.generated import VERSION_KEY
from mcpctl.formats.values import Table, digest, table_at
from mcpctl.shell import mcpctl, quote
from mcpctl.store.disk import Disk

RECORDS = "servers"
TOOLS, EXTRA_TOOLS = "tools", "extra_tools"
LAUNCHER = "launcher"  # Clients get the launcher for it. 0.2.0 wrote records without.
NO_PIN = "no_pin"
PIN_KEY = "[locked]"  # Under which `trust` shows a pin among the entry's keys.

_MEND = "Take the file from git again. Or delete it, then run: mcpctl lock"


class _Record(BaseModel):
    model_config = ConfigDict(strict=True, extra="allow", defer_build=True)

    package: str | None = None  # For people. What is started never depends on it.
    declared: str | None = None  # The `fingerprint` of the entry that was locked.
    version: str | None = None
    cutoff: Annotated[str, Field(pattern=f"^{CUTOFF}$")] | None = None
    companions: dict[str, str] = {}  # The versions of the other packages that its command line names.
    no_pin: str | None = None  # For people too: why it, or one of those, has no version here.
    launcher: bool = False
    tools: dict[str, dict[str, str]] | None = None
    extra_tools: dict[str, dict[str, str]] = {}  # Accepted too, though a plain start does not offer them.


def read_lock(disk: Disk, path: Path) -> Document:
    if conflict := disk.conflict(path, LOCK):
        error = InvalidFile(path, "has a merge conflict", "To unite its two sides:")
        hint = "It was edited since. Finish that by hand, or begin again with: git checkout --merge " + quote(
            path
        )
        raise error.but(hint=hint) if conflict.is_edited else error.but(code="conflict", fix=mcpctl("lock"))
    try:
        document = disk.document(path, LOCK)
    except InvalidFile as error:
        if error.hint == documents.CONFLICT:
            hint = "That is a merge conflict. Run mcpctl lock, or else keep one side of each server."
            raise error.but(hint=hint) from None
        raise
    if document.content is None and disk.remembered(Path.is_symlink, path):
        raise InvalidFile(path, "the link leads to no file", "Restore its target, or delete the link.")
    return checked(document, path)


def checked(document: Document, path: Path) -> Document:
    if document.content is not None and not document.data and VERSION_KEY not in document.text:
        raise InvalidFile(path, "is empty", _MEND)
    version = document.data.get(VERSION_KEY, LOCK.version)
    if type(version) is int and version > LOCK.version:
        newer = f"has format version {version}, and this mcpctl reads up to {LOCK.version}"
        raise InvalidFile(path, newer, "Upgrade mcpctl.")
    if VERSION_KEY in document.data or not isinstance(document.data.get(RECORDS, {}), dict):
        raise InvalidFile(path, "is no lock of mcpctl", _MEND)
    records = {name: _in_our_spelling(each) for name, each in table_at(document.data, (RECORDS,)).items()}
    for name, record in records.items():
        if problem := problem_of(record):
            raise InvalidFile(path, f"in the record of '{name}', {problem}", _MEND)
    return replace(document, data=document.data | {RECORDS: records}) if records else document


def _in_our_spelling(record: Any) -> Any:
    """A person or a formatter may write the cutoff as a TOML date, or with an offset."""
    with suppress(ValueError, OverflowError):
        if isinstance(record, dict) and "cutoff" in record:
            return record | {"cutoff": as_cutoff(datetime.fromisoformat(str(record["cutoff"]).upper()))}
    return record


def problem_of(record: Any) -> str | None:
    if not isinstance(record, dict):
        return "there is no table"
    if problems := validated(_Record, record)[1]:
        return problems[0]
    if pin := pin_in(record):
        for version in (pin.version, *dict(pin.companions).values()):
            if not any(is_version(each, version) for each in VERSIONS):
                return "version is neither an exact version nor a digest"
    return None


def package_to_pin(config: Table) -> Package | None:
    return None if config.get("lock_version") is False else package_of(config)


def fingerprint(config: Table) -> str:
    """Of what says which server this is. It is a hash, so that no address or path is in the lock."""
    if package := package_to_pin(config):
        spec, others = package.spec, [each.text for each in package.companions]
        return digest([package.runner.name, spec.name, spec.extras, spec.wanted, others])[:12]
    return digest([config.get(key) for key in ("command", "args", "url")])[:12]


def pin_in(record: Table) -> Pin | None:
    if "version" not in record:
        return None
    return Pin(record["version"], record.get("cutoff"), tuple(sorted(record.get("companions", {}).items())))


def record_for(config: Table, pin: Pin | None) -> Table:
    """Without its tools."""
    package, gap = package_to_pin(config), why_no_pin(config, pin)
    record: Table = {"declared": fingerprint(config), NO_PIN: gap and gap.reason}
    if package and pin:
        record |= pin.as_table() | {"package": package.label}
    return {key: value for key, value in record.items() if value}


def why_no_pin(config: Table, pin: Pin | None) -> NoPin | None:
    """For an entry that is locked. None if the pin holds each package that it names."""
    found = find_package(config)
    if config.get("lock_version") is False:
        return NoPin("its entry has lock_version = false", floats=False)
    if isinstance(found, NoPin):
        return found
    if pin is None:
        return NoPin(f"{found.runner.name} starts the one in node_modules", floats=False)
    if not all(each.name for each in found.companions):
        return NoPin("another package of its command is a path, a URL or a reference")
    if not pin.cutoff and len(pin.versions_for(found)) <= len(found.companions):
        return NoPin("an earlier mcpctl pinned only the first of its packages, which `update` mends")
    return None


def is_record_of(record: Table, config: Table) -> bool:
    if not record or record.get("declared") != fingerprint(config):
        return False
    pin, package = pin_in(record), package_to_pin(config)
    return pin is None or (package is not None and pin.fits(package))


def with_pin(raw: Any, record: Table) -> Any:
    """All of one entry that is trusted. Its tools need no trust, since a lock can only withhold some."""
    pin = pin_in(record)
    if not isinstance(raw, dict) or not (pin or PIN_KEY in raw):
        return raw
    # A key of that name in the entry itself must not pass for a pin. TOML cannot spell None.
    return raw | {PIN_KEY: [raw[PIN_KEY], pin, None] if PIN_KEY in raw else str(pin)}
