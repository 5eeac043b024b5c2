"""The texts that `init` writes: the hook's entry and a setting among the user's own, and the workflow."""

import json
import re
from collections.abc import Sequence
from importlib import resources

from skillgate.errors import SkillgateError
from skillgate.runners import CLAUDE, RUNNERS
from skillgate.setup.source import Source
from skillgate.skills import nodes
from skillgate.skills.faults import Unreadable, position

HOOKS_FILE = ".pre-commit-config.yaml"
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


def _scalar(text: str) -> str:
    """Quoted only where YAML would read it as something else, as it would a commit of digits alone."""
    is_plain = re.fullmatch(r"[\w/][\w./:@+-]*\w", text) and not re.fullmatch(r"[\d.e_]+", text)
    node = nodes.parse(text) if is_plain else None
    return text if node and node.type == "str" else json.dumps(text)


def has_hook(text: str) -> bool:
    return bool(re.search(r"""^[^#\n]*\bid["']?:\s*["']?skillgate["']?\s*([,}#]|$)""", text, re.MULTILINE))


def with_hook(text: str, source: Source) -> str:
    """The entry is spliced in, so that comments, order and layout stay as the user wrote them."""
    entry = [
        f"- repo: {_scalar(source.address)}",
        f"  rev: {_scalar(source.revision)}",
        "  hooks:",
        "    - id: skillgate",
    ]
    newline = "\r\n" if "\r\n" in text else "\n"
    by_hand = f"Add the hook by hand: {{repo: {source.address}, rev: {source.revision}, hooks: [{{id: skillgate}}]}}"
    try:
        root = nodes.parse(text)
    except Unreadable as error:
        raise SkillgateError(f"{HOOKS_FILE}:{position(text, error.offset)[0]} is not valid YAML: {error}") from error
    repos = root.get("repos") if root else None
    if root and root.type != "null" and (root.kind != "map" or root.style):
        raise SkillgateError(f"{HOOKS_FILE} is not laid out as a block of keys. {by_hand}")
    indent = "  "
    if repos is None:
        head, tail = text + newline * (bool(text) and not text.endswith("\n")) + "repos:" + newline, ""
    elif repos.type == "null" or (repos.kind == "list" and not repos.items):
        rest, _, tail = text[repos.end :].partition("\n")
        head = text[: repos.start].rstrip(" ") + rest.rstrip("\r") + newline
    elif repos.kind == "list" and not repos.style:
        indent = re.findall(r"^( *)-", text[: repos.items[0].start], re.MULTILINE)[-1]
        # After the last entry's own lines, and before comments that belong to what follows.
        lines = text[: repos.end].splitlines(keepends=True)
        while not lines[-1].strip() or lines[-1].lstrip().startswith("#"):
            lines.pop()
        head = "".join(lines)
        head, tail = head + newline * (not head.endswith("\n")), text[len(head) :]
    else:
        raise SkillgateError(f"repos in {HOOKS_FILE} is not a block list. {by_hand}")
    return head + "".join(indent + line + newline for line in entry) + tail


def with_drafting(text: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    if text and not text.endswith("\n"):
        text += newline
    return text + DRAFTING + newline


def pyproject_with_drafting(text: str) -> str:
    header = re.search(r"^[ \t]*\[ *tool *\. *skillgate *\][^\r\n]*(\r?\n)", text, re.MULTILINE)
    if not header:
        raise SkillgateError(f"pyproject.toml has no [tool.skillgate] header. Add {DRAFTING} to its settings by hand.")
    return text[: header.end()] + DRAFTING + header[1] + text[header.end() :]


def workflow(source: Source, branch: str, runners: Sequence[str]) -> str:
    template = resources.files(__package__).joinpath("workflow.yml").read_text(encoding="utf-8")
    # `uses:` can name only GitHub's repositories and local folders. Under .git, no check sees the clone.
    fetch = _FETCH.format(address=_scalar(source.address), revision=_scalar(source.revision))
    # The Action installs these agents only where its input names them.
    is_named = any(RUNNERS[runner].package for runner in runners)
    values = {
        "RUNNER": f"          runner: {', '.join(runners)}\n" if is_named else "",
        "SECRET": (is_named and RUNNERS[runners[0]].key) or RUNNERS[CLAUDE].key,
        "BRANCH": _scalar(branch),
        "FETCH": "" if source.on_github else fetch,
        "ACTION": f"{source.on_github}@{source.revision}" if source.on_github else _FETCHED,
    }
    return re.sub("@([A-Z]+)@", lambda found: values[found[1]], template)
