"""The texts that `init` writes: a setting among the user's own, and the workflow."""

import contextlib
import re
import tomllib
from collections.abc import Sequence
from importlib import resources

import yaml

from skillgate.errors import SkillgateError
from skillgate.runners import CLAUDE, RUNNERS
from skillgate.setup.source import Source
from skillgate.setup.texts import scalar, with_lines, without_comments
from skillgate.skills.nested import as_list, as_map, value_at

WORKFLOW_FILE = ".github/workflows/skillgate.yml"
DRAFTING = 'on-no-evals = "draft"'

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
# The folder is fetched by the step before. It is not in the repository, as zizmor takes it to be.
_FETCHED = "./.git/skillgate-action # zizmor: ignore[self-repository]"


def with_drafting(text: str) -> str:
    """Before any table, which would take the key for its own."""
    table = re.search(r"^[ \t]*\[ *model *\]", text, re.MULTILINE)
    return _checked("skillgate.toml", with_lines(text, table.start() if table else len(text), [DRAFTING]))


def pyproject_with_drafting(text: str) -> str:
    header = re.search(r"^[ \t]*\[ *tool *\. *skillgate *\].*\n?", text, re.MULTILINE)
    edited = with_lines(text, header.end(), [DRAFTING]) if header else text
    return _checked("pyproject.toml", edited, "tool", "skillgate")


def _checked(path: str, edited: str, *table: str) -> str:
    with contextlib.suppress(tomllib.TOMLDecodeError):
        if value_at(tomllib.loads(edited), *table, "on-no-evals") == "draft":
            return edited
    raise SkillgateError(f"{path} has a layout that cannot be added to safely. Add {DRAFTING} to its settings by hand.")


def runs_the_gate(workflow_text: str) -> bool:
    """A mention in a comment, a name or a list of paths does not."""
    try:
        jobs = as_map(as_map(yaml.safe_load(workflow_text)).get("jobs")).values()
    except (yaml.YAMLError, ValueError, RecursionError):
        return False
    steps = [as_map(step) for job in jobs for step in (job, *as_list(as_map(job).get("steps")))]
    commands = without_comments("\n".join(str(step.get("run")) for step in steps))
    uses_the_action = any("skillgate" in str(step.get("uses")) for step in steps)
    return uses_the_action or bool(re.search(r"skillgate\S* +check", commands))


def workflow(source: Source, branch: str, runners: Sequence[str]) -> str:
    template = resources.files(__package__).joinpath("workflow.yml").read_text(encoding="utf-8")
    # `uses:` can name only GitHub's repositories and local folders. Under .git, no check sees the clone.
    fetch = _FETCH.format(address=scalar(source.address), revision=scalar(source.revision))
    # The Action installs these agents only where its input names them.
    is_named = any(RUNNERS[runner].package for runner in runners)
    values = {
        "RUNNER": f"          runner: {', '.join(runners)}\n" if is_named else "",
        "SECRET": (is_named and RUNNERS[runners[0]].key) or RUNNERS[CLAUDE].key,
        "BRANCH": scalar(branch),
        "FETCH": "" if source.on_github else fetch,
        "ACTION": f"{source.on_github}@{source.revision}" if source.on_github else _FETCHED,
    }
    return re.sub("@([A-Z]+)@", lambda found: values[found[1]], template)
