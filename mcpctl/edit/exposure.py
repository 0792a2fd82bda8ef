"""Warns when a literal secret goes into a file that other users of the machine can read."""

from collections.abc import Iterator

from mcpctl import shell
from mcpctl.edit.checks import new_secrets
from mcpctl.formats.values import table_at
from mcpctl.store.access import others_can_read
from mcpctl.store.plan import Plan


def readable_secrets(plans: list[Plan]) -> Iterator[str]:
    """Call before the plans are applied. A personal file that mcpctl makes is private."""
    exposed = [str(plan.target.real_path) for plan in plans if _is_readable(plan) and _gains_a_secret(plan)]
    if exposed:
        yield (
            "a literal secret goes into a file that other users can read. Use ${secret:NAME} in its place, "
            f"or run: {shell.command('chmod', '600', *exposed)}"
        )


def _is_readable(plan: Plan) -> bool:
    return plan.changes_file and others_can_read(plan.target.real_path, if_absent=not plan.target.personal)


def _gains_a_secret(plan: Plan) -> bool:
    for holder in plan.draft.holders:
        before = table_at(plan.before.data, holder)
        for name, entry in table_at(plan.after.data, holder).items():
            if entry != before.get(name) and new_secrets(before.get(name), entry):
                return True
    return False
