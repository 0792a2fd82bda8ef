"""Runs each ```console block of README.md and docs/*.md, and compares what the page shows with what happens.

A page's blocks run in order, in one bash on a terminal of 100 columns. `MCPCTL_TEST_UPDATE=1` rewrites each
output that differs.

In a block:
- A line that starts with `$ ` is a command. It goes on after a `\\`, and through a here-document.
- The lines below it are its output, from stdout and stderr. A line `...` stands for any number of lines.
- A command must exit with 0, unless its first line ends in a comment such as `# exits with 4`.
- A question is answered as the page shows, as in `Save it? [y/N] y`. While a page is being written, the line
  `[y/N] y` is enough. A question whose answer is not echoed gets `shell.HIDDEN_ANSWER`.
- Dates, times of day, durations and loopback ports may differ. The home folder is shown as /home/you.
- No command may contact another host. `Computer.show` gives a server on loopback an address for the page.

Each page starts on a new `support.manual.computer.Computer`, whose docstring says what is on it. If the page
has a module in support/manual/pages, its `set_up(computer)` runs first. A line `<!-- meanwhile: NAME -->`
between two blocks calls that module's `NAME(computer)`, for what the reader does not type, such as a release.
"""

import os

import pytest
from support.machine import CHECKOUT
from support.manual.computer import Computer
from support.manual.page import PAGES, Command, Page

pytestmark = pytest.mark.real

UPDATE = bool(os.environ.get("MCPCTL_TEST_UPDATE"))


@pytest.mark.parametrize("path", [path for path in PAGES if Page(path).commands], ids=lambda path: path.name)
def test_the_page_shows_what_happens(path, tmp_path, plain_path):
    page, faults = Page(path), []
    with Computer(tmp_path, plain_path) as computer:
        page.set_up(computer)
        for step in page.steps:
            if not isinstance(step, Command):
                step(computer)
                continue
            code, output = computer.type(step)
            place = f"{path.relative_to(CHECKOUT)}:{step.line}: $ {step.text}"
            if code != step.code:
                faults.append("\n".join([place, f"It exits with {code}, and not {step.code}:", *output]))
            if not step.shows(output) and UPDATE:
                step.output = output
            elif not step.shows(output):
                faults.append(f"{place}\n{step.difference(output)}")
    if UPDATE:
        page.save()
    if faults:
        pytest.fail("\n\n".join(faults), pytrace=False)
