"""Reading the manual's pages, and typing their commands into the practice shell."""

import functools
import re
import subprocess
from typing import NamedTuple

from fixtures import practice
from tests.tools import ROOT

PAGES = {page.name: page for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]}
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_END_OF_STEP = "@@ end of step @@\n"
# What differs between two correct runs. The totals include controls, whose number depends on the order of the replies.
_VARYING = {
    r"(?m)^skillgate: (\d+/\d+ runs|measuring|confirming).*\n": "",
    r"--base [0-9a-f]{12}": "--base COMMIT",
    r"git version .*": "git version VERSION",
    r"[\d,]+ tokens": "SOME tokens",
    r"\$\d+\.\d\d": "SOME dollars",
    r"(?m)^(skillgate: .*)\b\d+ runs, SOME": r"\1SOME runs, SOME",
}


class Step(NamedTuple):
    command: str
    shown: str


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def sections(page):
    """The text under each heading, up to the next heading of any level."""
    found = {}
    is_code = False
    for line in text_of(page).splitlines(keepends=True):
        if line.startswith("```"):
            is_code = not is_code
        if line.startswith("#") and not is_code:
            heading = line.lstrip("#").strip()
            found[heading] = ""
        else:
            found[heading] += line
    return found


def section(page, heading):
    return sections(page)[heading]


def blocks(text, language):
    return [content for name, content in _BLOCK.findall(text) if name == language]


def without_blocks(text):
    return _BLOCK.sub("", text)


def tables(text):
    """Each table's rows without its header, as lists of cells."""
    found = re.findall(r"^\|.*\n\|[-:|]+\n((?:\|.*\n)+)", text, re.MULTILINE)
    return [[[cell.strip() for cell in row.split("|")[1:-1]] for row in table.splitlines()] for table in found]


def rows(page, heading):
    """Those of the first table under the heading."""
    return tables(section(page, heading))[0]


def quoted(text):
    """What stands in backticks."""
    return re.findall(r"`([^`]+)`", re.sub(r"(?m)^> ```.*", "", without_blocks(text)))


def steps(text):
    """An `sh` block is typed whole, and prints nothing. In a `console` block, each `$ ` line precedes its output."""
    found = []
    for language, content in _BLOCK.findall(text):
        if language == "sh":
            found.append(Step(content, ""))
        elif language == "console":
            typed = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", content, re.MULTILINE)
            found += [Step(command, shown) for command, shown in typed]
    return found


def type_in(typed, folder, environment):
    """What each step prints on a terminal. They share one shell, and each sees the exit code of the one before."""
    separator = f'\ncode=$?; printf "{_END_OF_STEP}"; (exit $code)\n'
    script = "".join(step.command + separator for step in typed)
    done = subprocess.run(
        [*practice.shell(environment), "-c", script],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    return done.stdout.split(_END_OF_STEP)[:-1]


@functools.cache
def tutorial(temporary_folder):
    """Follows the tutorial, once for all tests. Gives its repository, and each step with what it printed."""
    _make_practice, *typed = steps(text_of("tutorial.md"))
    scratch = temporary_folder / "followed-tutorial"
    scratch.mkdir()
    with practice.surroundings(scratch) as (folder, environment):
        return folder / "my-skills", list(zip(typed, type_in(typed, folder, environment), strict=True))


def steady(output):
    for pattern, replacement in _VARYING.items():
        output = re.sub(pattern, replacement, output)
    return output


def shows(step, output):
    """Whether the page has this output for the step. A line of three dots there stands for any lines."""
    parts = re.split(r"(?m)^\.\.\.\n", steady(step.shown))
    return bool(re.fullmatch(r"(?:.*\n)*".join(map(re.escape, parts)), steady(output)))
