"""Where Markdown for an agent names a skill. Many are named by an ordinary word, so the words around it decide."""

import re
from collections.abc import Collection, Iterator

# Of a line, the characters on each side of a name that are looked at.
_AROUND = 60
_WORD = re.compile(r"[\w-]+(?::[\w-]+)?")
_PATH = re.compile(r"[\w./-]+")
_MARKS = "`*\"' "
_HEADING = re.compile(r"#+ |[\w -]+:\s*$")
_SKILL = re.compile(r"\bskills?\b", re.IGNORECASE)
_OF_SKILLS = re.compile(r"\bskills\b|\bskill[ -](?:routing|index|list|map)|\brouting\b", re.IGNORECASE)
_LIST_OF_SKILLS = re.compile(r"""[^:=]{0,40}\bskills?["'*]* *[:=](?!\w)""", re.IGNORECASE)
# What stands right before a name, without marks.
_CALLED = re.compile(r"(?:\binvok(?:e|es|ing)|\bskill *[(=:])\Z", re.IGNORECASE)
_LOADED = re.compile(
    r"(?:\b(?:loads?|activate|trigger|skill|use|see|(?:route|delegate|defer) to)|->|=>|→)\Z", re.IGNORECASE
)
_STARTS_AN_ITEM = re.compile(r"(?:\A|[-+|,:\[→>]|\d\.)\Z")
_ENDS_AN_ITEM = re.compile(r"\Z|[-–—|,:(\]#]")
# As a user calls it: with a slash, or in Codex with a dollar sign.
_AS_TYPED = re.compile(r"""(?:\A|[\s`*"'(|])[/$]\Z""")
# As in `GET /health`, `cd /app` and `[a link](/docs)`.
_TAKES_A_PATH = re.compile(r"(?:\b(?:GET|POST|PUT|PATCH|DELETE|cd|ls|in|at|under|from) +`?|\]\()/\Z")


def of_names(text: str, names: Collection[str]) -> Iterator[tuple[str, int, int]]:
    """Each with its line and column."""
    is_code = is_section_of_skills = is_table_of_skills = False
    previous = ""
    for number, line in enumerate(text.split("\n"), 1):
        line = line.rstrip()
        if line.lstrip().startswith(("```", "~~~")):
            is_code = not is_code
        elif not is_code and (_HEADING.match(line) or line == "---"):
            is_section_of_skills = bool(_OF_SKILLS.search(line))
        if not (line.startswith("|") and previous.startswith("|")):
            is_table_of_skills = line.startswith("|") and bool(_SKILL.search(line))
        previous = line
        words = [word for word in _WORD.finditer(line) if word[0] in names]
        if not words:
            continue
        is_among_skills = is_section_of_skills or is_table_of_skills or bool(_LIST_OF_SKILLS.match(line))
        for word in words:
            before = line[max(word.start() - _AROUND, 0) : word.start()]
            after = line[word.end() : word.end() + _AROUND]
            if _is_a_skill(before, word[0], after, is_among_skills=is_among_skills, is_code=is_code):
                yield word[0], number, word.start() + 1


def _is_a_skill(before: str, name: str, after: str, *, is_among_skills: bool, is_code: bool) -> bool:
    if re.match(r"/|\.\w", after) or before.endswith("."):
        # It is a part of a path or of a file's name.
        return False
    if before.endswith(("/", "$")):
        is_a_variable = is_code and before.endswith("$")
        return bool(_AS_TYPED.search(before)) and not is_a_variable and not _TAKES_A_PATH.search(before)
    left, right = before.rstrip(_MARKS), after.lstrip(_MARKS)
    if ":" in name or _CALLED.search(left):
        return True
    is_marked = before.endswith(("`", "*", '"', "'")) and after.startswith(before[-1])
    is_a_compound = "-" in name
    if re.match(r"skill\b", right, re.IGNORECASE):
        return is_marked or is_a_compound or bool(re.search(r"\b(?:the|use|load)\Z", left, re.IGNORECASE))
    if is_among_skills and _STARTS_AN_ITEM.search(left) and _ENDS_AN_ITEM.match(right):
        return True
    if is_code:
        return False
    is_of_skills = is_among_skills or bool(_SKILL.search(f"{before} {after}"))
    if is_marked and (is_of_skills or re.search(r"\b(?:load|activate)\Z", left, re.IGNORECASE)):
        return True
    return is_a_compound and bool(_LOADED.search(left)) and (is_marked or is_of_skills or not right.strip(".,;"))


def of_paths(text: str, folder_names: Collection[str]) -> Iterator[tuple[str, int, int]]:
    """The relative paths that pass a folder of one of these names, each with its line and column."""
    for number, line in enumerate(text.split("\n"), 1):
        for found in _PATH.finditer(line) if "/" in line else ():
            path = found[0].rstrip(".")
            if "/" not in path or not any(step in folder_names for step in path.split("/")):
                continue
            # As in `${CLAUDE_PLUGIN_ROOT}/skills/pdf` and `$CLAUDE_PROJECT_DIR/.claude/skills/pdf`.
            if line.endswith(("}", "$"), 0, found.start()):
                path = path.partition("/")[2]
            if not path.startswith("/"):
                yield path, number, found.start() + 1
