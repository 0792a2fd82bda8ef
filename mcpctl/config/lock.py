"""What a lock file holds: one record for each server of the config file beside it."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from mcpctl.config.mistakes import validated
from mcpctl.config.paths import LOCK
from mcpctl.config.pins import Pin
from mcpctl.config.runners import VERSIONS, Package, is_version, package_of
from mcpctl.errors import InvalidFile
from mcpctl.formats import documents
from mcpctl.formats.documents import Document
from mcpctl.formats.toml.generated import VERSION_KEY
from mcpctl.formats.values import Table, digest, table_at
from mcpctl.store.disk import Disk

RECORDS = "servers"
TOOLS, EXTRA_TOOLS = "tools", "extra_tools"
LAUNCHER = "launcher"  # Clients get the launcher for it. 0.2.0 wrote records without.
PIN_KEY = "[locked]"  # Under which `trust` shows a pin among the entry's keys.

_MEND = "Take the file from git again. Or delete it, then run: mcpctl lock"


class _Record(BaseModel):
    model_config = ConfigDict(strict=True, extra="allow", defer_build=True)

    package: str | None = None  # For people. What is started never depends on it.
    declared: str | None = None  # The `fingerprint` of the entry that was locked.
    version: str | None = None
    cutoff: Annotated[str, Field(pattern=r"^[0-9]{4}(-[0-9]{2}){2}T[0-9]{2}(:[0-9]{2}){2}Z$")] | None = None
    launcher: bool = False
    tools: dict[str, dict[str, str]] | None = None
    extra_tools: dict[str, dict[str, str]] = {}  # Accepted too, though a plain start does not offer them.


def read_lock(disk: Disk, path: Path) -> Document:
    try:
        document = disk.document(path, LOCK)
    except InvalidFile as error:
        if error.hint == documents.CONFLICT:
            hint = "That is a merge conflict. Keep one side of each, and the servers that only one side has."
            raise error.but(hint=hint) from None
        raise
    if document.content is None and disk.remembered(Path.is_symlink, path):
        raise InvalidFile(path, "the link leads to no file", "Restore its target, or delete the link.")
    if document.content is not None and not document.data and VERSION_KEY not in document.text:
        raise InvalidFile(path, "is empty", _MEND)
    version = document.data.get(VERSION_KEY, LOCK.version)
    if type(version) is int and version > LOCK.version:
        newer = f"has format version {version}, and this mcpctl reads up to {LOCK.version}"
        raise InvalidFile(path, newer, "Upgrade mcpctl.")
    if VERSION_KEY in document.data or not isinstance(document.data.get(RECORDS, {}), dict):
        raise InvalidFile(path, "is no lock of mcpctl", _MEND)
    for name, record in table_at(document.data, (RECORDS,)).items():
        if problem := problem_of(record):
            raise InvalidFile(path, f"in the record of '{name}', {problem}", _MEND)
    return document


def problem_of(record: Any) -> str | None:
    if not isinstance(record, dict):
        return "there is no table"
    if problems := validated(_Record, record)[1]:
        return problems[0]
    if "version" in record and not any(is_version(each, record["version"]) for each in VERSIONS):
        return "version is neither an exact version nor a digest"
    return None


def package_to_pin(config: Table) -> Package | None:
    return None if config.get("lock_version") is False else package_of(config)


def fingerprint(config: Table) -> str:
    """Of what says which server this is. It is a hash, so that no address or path is in the lock."""
    if package := package_to_pin(config):
        facts = [package.runner.name, package.name, package.extras, package.wanted, package.companions]
        return digest(facts)[:12]
    return digest([config.get(key) for key in ("command", "args", "url")])[:12]


def pin_in(record: Table) -> Pin | None:
    return Pin(record["version"], record.get("cutoff")) if "version" in record else None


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
