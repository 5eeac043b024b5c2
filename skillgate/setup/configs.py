"""The workflow and the settings that `init` writes, and how it edits a configuration file of the user's."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Sequence
from importlib import resources

from skillgate.encoding import decode
from skillgate.errors import SkillgateError
from skillgate.repo import files, toml
from skillgate.repo.snapshot import Snapshot, join, parent
from skillgate.runners import CLAUDE, RUNNERS
from skillgate.settings import OWN_FILE, PYPROJECT
from skillgate.setup.pin import Pin
from skillgate.skills import nodes
from skillgate.skills.faults import TooComplex, Unreadable
from skillgate.skills.nested import as_list, as_map, value_at

WORKFLOW_FILE = ".github/workflows/skillgate.yml"

_FETCH = """\
      - name: Fetch skillgate
        env:
          ADDRESS: {address}
          REVISION: {revision}
        run: |
          git init --quiet .git/skillgate-action
          git -C .git/skillgate-action fetch --quiet --depth=1 -- "$ADDRESS" "$REVISION"
          git -C .git/skillgate-action checkout --quiet FETCH_HEAD
"""
_RUNNER = "          runner: {}\n"
# The folder is fetched by the step before. It is not in the repository, as zizmor takes it to be.
_FETCHED = "./.git/skillgate-action # zizmor: ignore[self-repository]"


def workflow(pin: Pin, branch: str, runners: Sequence[str]) -> str:
    """The text of the workflow that `init` writes."""
    if pin.on_github:
        fetch, action = "", f"{pin.on_github}@{pin.revision}"
    else:
        # `uses:` can name only GitHub's repositories and local folders. Under .git, no check sees the clone.
        fetch, action = _FETCH.format(address=scalar(pin.address), revision=scalar(pin.revision)), _FETCHED
    runner, secret = "", RUNNERS[CLAUDE].key
    # The Action installs an agent's package only where its input names the runner.
    if any(RUNNERS[name].package for name in runners):
        runner, secret = _RUNNER.format(", ".join(runners)), RUNNERS[runners[0]].key or secret
    return _filled(branch=scalar(branch), fetch=fetch, action=action, runner=runner, secret=secret)


def is_as_written(workflow_text: str) -> bool:
    """Whether it has no line but those that `init` writes, with any of their values, and any version of an action."""
    blank = "ANYTHING"
    fetch = _FETCH.format(address=blank, revision=blank)
    template = _filled(branch=blank, fetch=fetch, action=blank, runner=_RUNNER.format(blank), secret=blank)
    patterns = [re.escape(line.strip()).replace(blank, ".+") for line in template.splitlines()]
    lines = [line.strip() for line in workflow_text.splitlines()]
    has_two_actions = sum(line.startswith("- uses:") for line in lines) == 2
    return has_two_actions and all(re.fullmatch("|".join(patterns), line) for line in lines)


def _filled(**values: str) -> str:
    template = resources.files(__package__).joinpath("workflow.yml").read_text(encoding="utf-8")
    return re.sub("@([A-Z]+)@", lambda found: values[found[1].lower()], template)


def gating_workflows(snapshot: Snapshot) -> list[str]:
    """The paths of the workflows that run skillgate."""
    folder = parent(WORKFLOW_FILE)
    paths = [join(folder, name) for name in sorted(snapshot.children(folder)) if name.endswith((".yml", ".yaml"))]
    # A copy of skillgate can have any name.
    return [path for path in paths if runs_the_gate(snapshot.text(path)) or is_as_written(snapshot.text(path))]


def runs_the_gate(workflow_text: str) -> bool:
    """Whether a step uses the Action or runs a check. A mention in a comment, a name or a list of paths does not."""
    try:
        root = nodes.parse(workflow_text)
        jobs = as_map(value_at(root.data() if root else None, "jobs")).values()
        # With the jobs themselves, as one that calls another workflow has a `uses` of its own.
        steps = [as_map(step) for job in jobs for step in (job, *as_list(value_at(job, "steps")))]
    except TooComplex:
        # Whatever an alias stands for is written out somewhere in the text.
        steps = [{"uses": re.findall("uses:.*", without_comments(workflow_text)), "run": workflow_text}]
    except Unreadable:
        return False
    if any("skillgate" in str(step.get("uses")) for step in steps):
        return True
    # A set, as aliases can repeat a long script many times.
    scripts = {str(step.get("run")) for step in steps}
    return any(re.search(r"skillgate\S{0,200} +check", without_comments(script)) for script in scripts)


def with_setting(text: str, line: str) -> str:
    """Adds a line to skillgate.toml, before any table, which would take the key for its own."""
    table = re.search(r"^[ \t]*\[ *(model|eval-keys) *\]", text, re.MULTILINE)
    offset = table.start() if table else len(text)
    return _read_back(OWN_FILE, with_lines(text, offset, [line]), line)


def pyproject_with_setting(text: str, line: str) -> str:
    """Adds a line to pyproject.toml, under the header of skillgate's table."""
    if header := re.search(r"^[ \t]*\[ *tool *\. *skillgate *\].*\n?", text, re.MULTILINE):
        text = with_lines(text, header.end(), [line])
    return _read_back(PYPROJECT, text, line, "tool", "skillgate")


def _read_back(path: str, edited: str, line: str, *table: str) -> str:
    """Gives the edited text, if the line's setting is found in that table of it."""
    [(key, wanted)] = toml.loads(line).items()
    try:
        value = value_at(toml.loads(edited), *table, key)
    except ValueError:
        value = None
    if value != wanted:
        raise SkillgateError(f"{path} has a layout that cannot be added to safely. Add {line} to its settings by hand.")
    return edited


def edit(snapshot: Snapshot, path: str, change: Callable[[str], str]) -> None:
    """Rewrites a file, or makes it, and keeps its byte order mark."""
    content = snapshot.read(path) or b""
    try:
        text = decode(content)
    except UnicodeDecodeError as error:
        raise SkillgateError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    edited = change(text).encode()
    if content.startswith(codecs.BOM_UTF8):
        edited = codecs.BOM_UTF8 + edited
    files.write(files.inside(snapshot.root, path), edited)


def with_lines(text: str, offset: int, lines: Iterable[str]) -> str:
    """Puts lines in at the start of a line or at the end of the text, with its own line endings."""
    newline = "\r\n" if "\r\n" in text else "\n"
    head = text[:offset]
    if head and not head.endswith("\n"):
        head += newline
    return head + "".join(line + newline for line in lines) + text[offset:]


def without_comments(text: str) -> str:
    """Takes out the comments of a shell script, YAML or TOML."""
    return re.sub(r"(^|\s)#.*", "", text, flags=re.MULTILINE)


def scalar(text: str) -> str:
    """Writes it for YAML, in quotes only where it would be read as something else, as a commit of digits would."""
    # Other parsers take more texts for numbers than PyYAML does.
    if re.fullmatch(r"[\w/][\w./:@+-]*\w", text) and not re.fullmatch(r"[\d.e_]+", text):
        node = nodes.parse(text)
        if node is not None and node.type == "str":
            return text
    return json.dumps(text)
