"""`requires`, by which a config file says which versions of mcpctl understand it."""

from mcpctl import __version__
from mcpctl.config.paths import SETTINGS
from mcpctl.errors import InvalidFile
from mcpctl.formats.values import Table, table_at

REQUIRES = "requires"


def check_requirement(data: Table, file: object) -> None:
    """It may stand at the top of the file, or among the settings."""
    for wanted in [each[REQUIRES] for each in (data, table_at(data, (SETTINGS,))) if REQUIRES in each]:
        from packaging.specifiers import InvalidSpecifier, SpecifierSet

        try:
            is_met = SpecifierSet(str(wanted)).contains(__version__, prereleases=True)
        except InvalidSpecifier:
            raise InvalidFile(file, f'{REQUIRES} must be a range of versions, such as ">=0.3"') from None
        if not is_met:
            error = InvalidFile(
                file, f"needs mcpctl {wanted}, and this is {__version__}", "Install such a version."
            )
            raise error.but(code="version")
