"""The texts that `init` writes: a setting among the user's own, and the workflow."""

import re
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

from skillgate.errors import SkillgateError
from skillgate.repo import toml
from skillgate.repo.snapshot import Snapshot, join, parent
from skillgate.runners import CLAUDE, RUNNERS
from skillgate.settings import OWN_FILE, PYPROJECT
from skillgate.setup.source import Source
from skillgate.setup.texts import scalar, with_lines, without_comments
from skillgate.skills import nodes
from skillgate.skills.faults import Unreadable
from skillgate.skills.nested import as_list, as_map, value_at

WORKFLOW_FILE = ".github/workflows/skillgate.yml"
# By key, as TOML has them.
SETTINGS = {"on-no-evals": '"draft"', "record-on-commit": "true"}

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
_ANY = "ANYTHING"
# The folder is fetched by the step before. It is not in the repository, as zizmor takes it to be.
_FETCHED = "./.git/skillgate-action # zizmor: ignore[self-repository]"


def with_setting(text: str, line: str) -> str:
    """Before any table, which would take the key for its own."""
    table = re.search(r"^[ \t]*\[ *(model|eval-keys) *\]", text, re.MULTILINE)
    offset = table.start() if table else len(text)
    return _checked(OWN_FILE, with_lines(text, offset, [line]), line)


def pyproject_with_setting(text: str, line: str) -> str:
    header = re.search(r"^[ \t]*\[ *tool *\. *skillgate *\].*\n?", text, re.MULTILINE)
    if header:
        text = with_lines(text, header.end(), [line])
    return _checked(PYPROJECT, text, line, "tool", "skillgate")


def _checked(path: str, edited: str, line: str, *table: str) -> str:
    [(key, wanted)] = toml.loads(line).items()
    try:
        value = value_at(toml.loads(edited), *table, key)
    except ValueError:
        value = None
    if value != wanted:
        raise SkillgateError(f"{path} has a layout that cannot be added to safely. Add {line} to its settings by hand.")
    return edited


def gating_workflows(snapshot: Snapshot) -> list[str]:
    folder = parent(WORKFLOW_FILE)
    paths = [join(folder, name) for name in sorted(snapshot.children(folder)) if name.endswith((".yml", ".yaml"))]
    # A copy of skillgate can have any name.
    return [path for path in paths if runs_the_gate(snapshot.text(path)) or is_as_written(snapshot.text(path))]


def runs_the_gate(workflow_text: str) -> bool:
    """A mention in a comment, a name or a list of paths does not."""
    try:
        steps = _steps(workflow_text)
    except nodes.TooComplex:
        # Whatever an alias stands for is written out somewhere in the text.
        steps = [{"uses": re.findall("uses:.*", without_comments(workflow_text)), "run": workflow_text}]
    except Unreadable:
        return False
    if any("skillgate" in str(step.get("uses")) for step in steps):
        return True
    # A set, as aliases can repeat a long script many times.
    scripts = {str(step.get("run")) for step in steps}
    return any(re.search(r"skillgate\S{0,200} +check", without_comments(script)) for script in scripts)


def _steps(workflow_text: str) -> list[dict[str, Any]]:
    """With the jobs themselves, as one that calls another workflow has a `uses` of its own."""
    root = nodes.parse(workflow_text)
    jobs = as_map(value_at(root.data() if root else None, "jobs"))
    steps = []
    for job in jobs.values():
        steps += [job, *as_list(value_at(job, "steps"))]
    return list(map(as_map, steps))


def workflow(source: Source, branch: str, runners: Sequence[str]) -> str:
    return _filled({"BRANCH": scalar(branch), **_action_values(source), **_runner_values(runners)})


def is_as_written(workflow_text: str) -> bool:
    """Whether it has no line but those that `init` writes, with any of their values, and any version of an action."""
    values = dict.fromkeys(("BRANCH", "ACTION", "SECRET"), _ANY)
    values |= {"FETCH": _FETCH.format(address=_ANY, revision=_ANY), "RUNNER": _RUNNER.format(_ANY)}
    patterns = [re.escape(line.strip()).replace(_ANY, ".+") for line in _filled(values).splitlines()]
    lines = [line.strip() for line in workflow_text.splitlines()]
    has_two_actions = sum(line.startswith("- uses:") for line in lines) == 2
    return has_two_actions and all(re.fullmatch("|".join(patterns), line) for line in lines)


def _filled(values: Mapping[str, str]) -> str:
    template = resources.files(__package__).joinpath("workflow.yml").read_text(encoding="utf-8")
    return re.sub("@([A-Z]+)@", lambda found: values[found[1]], template)


def _action_values(source: Source) -> dict[str, str]:
    if source.on_github:
        return {"FETCH": "", "ACTION": f"{source.on_github}@{source.revision}"}
    # `uses:` can name only GitHub's repositories and local folders. Under .git, no check sees the clone.
    fetch = _FETCH.format(address=scalar(source.address), revision=scalar(source.revision))
    return {"FETCH": fetch, "ACTION": _FETCHED}


def _runner_values(runners: Sequence[str]) -> dict[str, str]:
    """The Action installs an agent's package only where its input names the runner."""
    claudes_key = RUNNERS[CLAUDE].key
    if not any(RUNNERS[runner].package for runner in runners):
        return {"RUNNER": "", "SECRET": claudes_key}
    return {"RUNNER": _RUNNER.format(", ".join(runners)), "SECRET": RUNNERS[runners[0]].key or claudes_key}
