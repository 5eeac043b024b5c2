"""Damaged and endlessly repeating files, put to the code that reads them under a cap on time and memory.

`python -m tests.skills.fuzz 0 5000` tries 5,000 files from seed 0, and names each seed that fails.
"""

import contextlib
import json
import random
import re
import sys
import tempfile
import traceback
from pathlib import Path

from skillgate.catalog.catalog import Catalog
from skillgate.errors import SkillgateError
from skillgate.lint import rules
from skillgate.repo.snapshot import Folder
from skillgate.runners import LOADERS
from skillgate.settings import Settings
from skillgate.setup import configs, frameworks
from skillgate.setup.configs import without_comments
from skillgate.setup.pin import Pin
from skillgate.skills import mentions
from skillgate.skills.globs import Glob
from skillgate.triggers.matcher import Matcher
from tests.caps import OutOfTime, capped

SOURCE = Pin("https://example.com/skillgate", "v1")
SKILL = ".claude/skills/pdf/SKILL.md"
FIELDS = """name: pdf
description: Fill <b>forms</b>. Sign leases.
when_to_use: "For forms"
paths: src/**, *.{a,b}
trigger_files: ["*.pdf", "[a-c]{1..9}/**"]
trigger_keywords: unit tests, node.js
triggers: a b, *.c
allowed-tools: [Read]
metadata: &a
  short-description: |
    Forms
"""
HOOK = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "x"}]}]}}
PLUGIN = {"name": "p", "version": "1", "skills": ["./skills"], "homepage": "https://a.b", "dependencies": ["p"]}
MARKET = {"name": "m", "owner": {"name": "o"}, "plugins": [{"name": "p", "source": "./", "dependencies": ["p"]}]}
CLAUDE = {"permissions": {"deny": ["Bash(*)", "Skill(skill:p*)"]}, "skillOverrides": {"a": "off"}}


def catalog(folder):
    settings = Settings(agents=tuple(LOADERS))
    found = Catalog(Folder(str(folder)), settings)
    list(rules.of_strays(found))
    for skill in found.files:
        rules.of_skill(found, skill, strict=True)
        found.bans(skill)
    for agent in LOADERS:
        for skill in found.listable:
            found.lineups.view(skill, agent)
    Matcher(found.skills(), settings).detect(["src/a1/b.pdf"], "add unit tests in node.js")


def hook_config(folder):
    snapshot = Folder(str(folder))
    config = frameworks.found_in(snapshot)
    frameworks.has_hook(config, snapshot)
    frameworks.with_hook(config, snapshot.text(config.path), SOURCE)


def of_text(read):
    return lambda folder: read(Folder(str(folder)).text("text"))


def glob(text):
    Glob(text).matches("src/a1/" + "a" * 50), Glob(text).flaw(), Glob(text).matches_everything()


def instructions(text):
    list(mentions.of_names(text, {"pdf"})), list(mentions.of_paths(text, {"pdf"}))


# A file, what it holds while it is sound, and what reads it.
TARGETS = [
    (SKILL, f"---\n{FIELDS}---\nBody.\n", catalog),
    (SKILL, f"---\n{FIELDS}argument-hint: a: b\nx:\n  y: a: b\n---\nBody.\n", catalog),
    (SKILL, '---\nname: pdf\ndescription: a: b #c\n  more\nwhen_to_use: "a --- b"\n---\n', catalog),
    ("docs/skill.md", "---\ntitle: Skill\ndescription: A page.\n---\n", catalog),
    (".claude/commands/go.md", '---\ndescription: "Go"\nargument-hint: [a] [b]\n---\n# Go\n', catalog),
    (".claude/skills/pdf/agents/openai.yaml", "policy:\n  products: [codex]\n", catalog),
    (".claude-plugin/plugin.json", json.dumps(PLUGIN | HOOK | {"mcpServers": "./a.json"}), catalog),
    (".claude-plugin/marketplace.json", json.dumps(MARKET), catalog),
    (".codex-plugin/plugin.json", json.dumps(PLUGIN), catalog),
    (".agents/plugins/marketplace.json", json.dumps(MARKET), catalog),
    (".github/plugin/marketplace.json", json.dumps(MARKET), catalog),
    ("plugin.json", json.dumps(PLUGIN), catalog),
    ("gemini-extension.json", json.dumps(PLUGIN), catalog),
    (".claude/settings.json", json.dumps(CLAUDE | {"skillListingMaxDescChars": 10}), catalog),
    (".codex/config.toml", 'a.b = [1, {c = "d"}]\n[skills]\ninclude_instructions = false\n', catalog),
    (".gemini/settings.json", '// a\n{"skills": {"disabled": ["pdf",]}} /* b */', catalog),
    (".github/copilot/settings.json", '{"disabledSkills": ["pdf"]}', catalog),
    ("opencode.jsonc", '{"permission": {"skill": {"p*": "deny", "*x": "allow",}, "a": {}}} // c', catalog),
    (".pre-commit-config.yaml", "# a\nx: &a [b]\nrepos:\n- repo: c\n  hooks: [{id: d, args: *a}]\n", hook_config),
    ("prek.toml", '[[repos]]\nrepo = "c"\nhooks = [{ id = "d" }]\n', hook_config),
    ("pyproject.toml", "a.b = [1]\n[tool.prek]\n", hook_config),
    ("text", "jobs:\n  a: &b\n    steps:\n    - run: skillgate lint # c\n  d: *b\n", of_text(configs.runs_the_gate)),
    ("text", "a.b = [1]\n[tool.skillgate]\n", of_text(lambda text: configs.pyproject_with_setting(text, "limit = 1"))),
    ("text", "a.b = [1]\n [model]\n", of_text(lambda text: configs.with_setting(text, "limit = 1"))),
    ("text", "#!/bin/sh\nrun # a\n", of_text(without_comments)),
    ("text", "src/**/[a-c]{1..9}/*{a,b}?", of_text(glob)),
    ("text", "## Skills\nskills: pdf\n- Use the `pdf` skill, /pdf or a/pdf/b.\n", of_text(instructions)),
]
FRAGMENTS = [
    *" \t\n\r\0\\\"'`#-:,.*?&!|>{}[]()/<=%@a1\xa0\u2028\ufeff\U0001f600",
    *("\n ", "\n\t", " #", ": ", "- ", "? ", "a.", "a ", "*a", "**/", "{a,", "{a,b}", "<a", "/*", "//", "---", "\\u"),
    *("a: b\n", "a: b: c\n", "\n\ta: b", "[[:a", '{"a":', "../", "a-", "1:", "1e999", "\\ud800", "skillgate", "%d"),
]


def damaged(seed):
    """The file's name, its bytes and its reader. In a fragment that repeats, %d counts up."""
    chance = random.Random(seed)
    name, text, read = TARGETS[seed % len(TARGETS)]
    for _ in range(chance.randint(0, 3)):
        start = chance.randrange(len(text) + 1)
        text = text[:start] + chance.choice(["", *FRAGMENTS]) + text[start + chance.choice([0, 0, 1, 5]) :]
    if chance.random() < 0.7:
        # Between two tokens, a stretch of the file itself often stays valid however often it stands.
        cuts = [token.start() for token in re.finditer(r"\w+|\W|\Z", text)]
        index = chance.randrange(len(cuts))
        start, end = cuts[index], cuts[min(index + chance.randint(1, 12), len(cuts) - 1)]
        own = re.sub(r"\b(?=\W*\Z)|(?<=\w)(?=\"?:)", chance.choice(["", "%d"]), text[start:end], count=1)
        fragment = chance.choice([own or "a", "".join(chance.choices(FRAGMENTS, k=chance.randint(1, 2)))])
        # Frontmatter of over 64 KiB is refused unread.
        size = chance.choice([4000, 40_000, 60_000]) if name.endswith(".md") else 190_000
        width = len(fragment.replace("%d", "00000").encode())
        copies = (fragment.replace("%d", str(number)) for number in range(size // width))
        text = text[:start] + "".join(copies) + text[start:]
    elif lists := [found.start() for found in re.finditer(r"\[", text) if chance.random() < 0.3]:
        start, depth = chance.choice(lists) + 1, chance.choice([30, 300, 900, 20_000])
        text = f"{text[:start]}{'[' * depth}{']' * depth},{text[start:]}"
    content = text.encode()
    if chance.random() < 0.05:
        start = chance.randrange(len(content))
        content = content[:start] + b"\xff" + content[start:]
    return name, content, read


def attempt(seed, seconds):
    """A refusal is a sound end."""
    name, content, read = damaged(seed)
    with tempfile.TemporaryDirectory() as place:
        sound = b"---\nname: pdf\ndescription: Forms.\n---\n"
        for path, written in {SKILL: sound, ".agents/skills/pdf/SKILL.md": sound, name: content}.items():
            Path(place, path).parent.mkdir(parents=True, exist_ok=True)
            Path(place, path).write_bytes(written)
        with capped(seconds, 300), contextlib.suppress(SkillgateError):
            read(place)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    failures = 0
    for seed in range(first, first + count):
        try:
            attempt(seed, 1)
        except (Exception, OutOfTime) as error:
            failures += 1
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "skillgate" in frame.filename]
            print(
                seed, damaged(seed)[0], type(error).__name__, f"{frames[-1].filename}:{frames[-1].lineno}", flush=True
            )
    sys.exit(bool(failures))
