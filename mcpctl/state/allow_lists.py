"""Whether a file's rules forbid an entry. Each file's must be met, so a higher one only narrows."""

from collections.abc import Iterable

from mcpctl.config.aliases import main_spelling
from mcpctl.config.mistakes import validated
from mcpctl.config.model import RULES, Settings
from mcpctl.config.paths import SETTINGS
from mcpctl.config.sandbox import sandbox_of
from mcpctl.errors import Invalid, Refused
from mcpctl.formats.values import Table
from mcpctl.problem import Problem
from mcpctl.state.sources import Source

_UNCONFINED = "`require_sandbox`", "asks for a sandbox"
_TO_CONFINE = "Give it one, with add --sandbox or set NAME sandbox=true."


def refusal_by(sources: Iterable[Source], config: Table) -> Refused | None:
    for source in sources:
        rules = {key: source.settings[key] for key in RULES if key in source.settings}
        if problems := validated(Settings, rules)[1]:
            raise Invalid(f"{source.path}: [{SETTINGS}] {problems[0]}", file=source.path)
        if why := _why_not(source.settings, config):
            detail = f"is forbidden, since {why[0]} in {source.path} {why[1]}"
            hint = _TO_CONFINE if why == _UNCONFINED else "Ask whoever keeps that file."
            return Refused(f"it {detail}", hint, code="forbidden", detail=detail, file=source.path)
    return None


def as_a_reason(problem: Problem) -> Problem:
    """For a row, whose sentence begins with the server's name."""
    return problem._replace(message=problem.detail or problem.message)


def _why_not(settings: Table, config: Table) -> tuple[str, str] | None:
    from mcpctl.config.patterns import allows, denies, parsed
    from mcpctl.config.subjects import subjects_of, suspects_in

    suspects = list(suspects_in(config)) if settings.get("deny") else []
    for text in settings.get("deny", ()):
        if (pattern := parsed(text)) and any(denies(pattern, each) for each in suspects):
            return "`deny`", f"has {text}"
    allowed = list(filter(None, map(parsed, settings.get("allow", ()))))
    for subject in subjects_of(config) if "allow" in settings else ():
        if not any(allows(pattern, subject) for pattern in allowed):
            return "`allow`", f"{'cannot' if subject.kind == 'unclear' else 'does not'} cover {subject}"
    is_unconfined = "command" in config and sandbox_of(main_spelling(config)) is None
    return _UNCONFINED if settings.get("require_sandbox") and is_unconfined else None
