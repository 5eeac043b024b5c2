"""Small repositories from a seed: folders, depths, links, commands, projects, namesakes, a plugin and settings."""

import json
import posixpath
import random

from tests.manifests import PLUGIN, plugin

NAMES = ("pdf", "pdf-forms", "docx", "lease", "tax", "mail", "deploy", "review")
FOLDERS = {
    "claude": (".claude/skills",),
    "codex": (".agents/skills", ".codex/skills"),
    "gemini": (".agents/skills", ".gemini/skills"),
    "copilot": (".github/skills", ".agents/skills", ".claude/skills"),
    "opencode": (".opencode/skills", ".opencode/skill", ".agents/skills", ".claude/skills"),
}
EVERY_FOLDER = sorted({folder for folders in FOLDERS.values() for folder in folders})
KINDS = (*["skill"] * 3, "deep", "inside", "copy", "mirror", "vendored", "renamed link", "declared", "declared", "file")
# `{text}` tells each from every other.
COMMANDS = (
    *["---\ndescription: {text}\n---\nBody.\n"] * 3,
    "---\r\ndescription: {text}\r\nallowed-tools: Bash(git add:*), Read\r\n---\r\nBody.\r\n",
    "# Heading of {text}\n\nFirst of {text}\nSecond.\n\n## More\nThird.\nFourth.\n",
    "---\nmodel: sonnet\n---\n\n{text} " + "It goes on. " * 12,
    "---\ndescription: {text}\ndisable-model-invocation: true\n---\nBody.\n",
    "---\ndescription: {text}\nargument-hint: [file]\n---\nBody.\n",
    "---\ndescription: {text}\nargument-hint: [file] [page]\n---\nBody.\n",
    "---\ndescription: Use when: {text}\n---\nBody.\n",
    "---\ndescription: {text}\nwhen_to_use: Often.\n---\nBody.\n",
)


class Layout:
    """It writes itself to `repo`. Each of its projects has something that `agent` reads."""

    def __init__(self, seed, agent, repo):
        self.random = random.Random(f"{agent} {seed}")
        self.agent = agent
        self.repo = repo
        self._skills = []
        self._names = self.random.sample(NAMES, 6)
        # Where an agent has one folder, skillgate tells namesakes by their folders' names alone.
        self._has_two_folders = agent != "claude" and self.chance(0.6)
        self.projects = ["", "app/", "app/web/"][: self.random.choice((1, 1, 2, 2, 3))]
        has_commands_apart = agent in ("claude", "copilot") and self.chance(0.15)
        self.is_nested = len(self.projects) > 1 or has_commands_apart
        for project in self.projects:
            self._project(project)
        if has_commands_apart:
            self.repo.write("tools/.claude/commands/build.md", COMMANDS[0].format(text="Lies in tools"))
            self.projects.append("tools/")
        self.plugin = self._plugin("office") if agent == "claude" and self.chance(0.5) else None

    def chance(self, share):
        return self.random.random() < share

    def name(self):
        return self.random.choice(self._names)

    def _is_free(self, path):
        place = self.repo.path / path
        return not place.exists() and not any(step.is_symlink() for step in (place, *place.parents))

    def _link(self, path, target):
        if self._is_free(path):
            self.repo.link(path, posixpath.relpath(target, posixpath.dirname(path) or "."))

    def _project(self, project):
        own = FOLDERS[self.agent]
        first, *others = (project + folder for folder in self.random.sample(own, len(own)))
        if self._has_two_folders:
            self._skill(f"{others[0]}/second-{len(project)}", is_plain=True)
        if self.chance(0.15):
            shelf = f"{project}shelf"
            self._link(first, shelf)
            first = shelf
        self._skill(f"{first}/only-{len(project)}", is_plain=True)
        for _ in range(self.random.randint(2, 8)):
            self._something_in(project + self.random.choice(own if self.chance(0.8) else EVERY_FOLDER))
        if self.chance(0.6):
            folder = f"{project}.claude/commands"
            if self.chance(0.15):
                self._link(folder, f"{project}prompts")
                folder = f"{project}prompts"
            for _ in range(self.random.randint(1, 4)):
                self._command(folder)
            if self.chance(0.15):
                self.repo.describe(f"Lies in {folder}", f"{folder}/{self.name()}")
        if self.chance(0.5):
            file, text = SETTINGS[self.agent](self)
            self.repo.write(project + file, text)

    def _something_in(self, top):
        name = self.name()
        # Members go by their real folder's name, so a copy of what a link has renamed would be its namesake.
        original = self.random.choice([folder for folder in self._skills if "real-" not in folder])
        as_original = f"{top}/{posixpath.basename(original)}"
        number = len(self._skills)
        match self.random.choice(KINDS):
            case "skill":
                self._skill(f"{top}/{name}")
            case "deep":
                self._skill(f"{top}/{self.random.choice(('kind', 'kind/more', '.system'))}/{name}")
            case "inside":
                self._skill(f"{original}/{name}")
            case "copy" if self._is_free(as_original):
                self.repo.write(f"{as_original}/SKILL.md", self.repo.read(f"{original}/SKILL.md"))
            case "mirror":
                self._link(as_original, original)
            case "vendored":
                self._skill(f"vendor/{name}")
                self._link(f"{top}/{name}", f"vendor/{name}")
            case "renamed link":
                self._skill(f"vendor/real-{number}")
                self._link(f"{top}/linked-{number}", f"vendor/real-{number}")
            case "declared":
                declared = (name, name.title(), f"{name}-skill") if self._has_two_folders else (f"Declared-{number}",)
                self._skill(f"{top}/{name}-{number}", self.random.choice(declared))
            case "file":
                self._skill(f"vendor/{name}")
                self._link(f"{top}/{name}/SKILL.md", f"vendor/{name}/SKILL.md")

    def _skill(self, folder, declared=None, *, is_plain=False):
        if not self._is_free(folder):
            return
        name = declared or posixpath.basename(folder)
        extra = ""
        if not is_plain:
            extra = self.random.choice((*[""] * 6, "disable-model-invocation: true\n", "argument-hint: [file]\n"))
        self.repo.write(f"{folder}/SKILL.md", f"---\nname: {name}\ndescription: Lies in {folder}\n{extra}---\nBody.\n")
        self._skills.append(folder)

    def _command(self, folder):
        name, form = self.name(), self.random.choice(COMMANDS)
        if self.chance(0.1):
            name, form = f"file-{name}", f"---\nname: {name}\ndescription: {{text}}\n---\nBody.\n"
        file = f"{folder}/{self.random.choice(('', '', '', 'git/', 'git/old/'))}{name}.md"
        if self._is_free(file):
            self.repo.write(file, form.format(text=f"Lies in {file}"))

    def _plugin(self, root):
        fields = {}
        self._skill(f"{root}/skills/only", is_plain=True)
        for _ in range(self.random.randint(1, 4)):
            self._skill(f"{root}/skills/{self.name()}")
            self._command(f"{root}/commands")
        if self.chance(0.3):
            self._skill(f"{root}/extra/{self.name()}")
            fields["skills"] = "./extra"
        if self.chance(0.3):
            self._command(f"{root}/prompts")
            fields["commands"] = ["./prompts", *["./commands"] * self.chance(0.5)]
        self.repo.write(f"{root}/{PLUGIN}", plugin(**fields))
        return root

    def as_json(self, data, *, starts=("",)):
        """With one of `starts` before it."""
        text = self.random.choice(("", *starts)) + json.dumps(data, indent=1)
        return text.replace("\n", self.random.choice(("\n", "\r\n")))


def _claude(layout):
    pick = layout.random.choice
    choices = (
        {"skillOverrides": {layout.name(): pick(("off", "name-only", "user-invocable-only", "on")) for _ in range(3)}},
        {"skillOverrides": {layout.name(): "off", layout.name(): pick(("off", "off", "no"))}},
        {"permissions": {"deny": [pick(("Skill", "Skill(*)", f"Skill({layout.name()})", "Bash(rm:*)", "*"))]}},
        # A skill has one entry in all of its groups, which is cut as its own project says.
        {"skillListingMaxDescChars": 2000 if layout.is_nested else pick((20, 30, 60))},
        {"skillListingBudgetFraction": pick((0.001, 0.00215, 0.0022, 0.05))},
    )
    file = pick((".claude/settings.json",) * 4 + (".claude/settings.local.json",))
    return file, layout.as_json(pick(choices), starts=("", "", "\ufeff", "// A comment.\n"))


def _codex(layout):
    value = layout.random.choice(("true", "true", "false"))
    return ".codex/config.toml", f"[skills]\ninclude_instructions = {value}\n"


def _gemini(layout):
    disabled = [layout.name(), layout.name().upper(), f"{layout.name()}-skill"]
    settings = {"skills": {"disabled": disabled, "enabled": layout.chance(0.8)}}
    return ".gemini/settings.json", layout.as_json(settings, starts=("// A comment.\n", "/* Another. */"))


def _copilot(layout):
    file = layout.random.choice((".github/copilot/settings.json", ".github/copilot/settings.local.json"))
    settings = {"disabledSkills": [layout.name(), layout.name().title(), f"{layout.name()}-skill"]}
    return file, layout.as_json(settings, starts=("", "", "\ufeff", "// A comment.\n"))


def _opencode(layout):
    pick = layout.random.choice
    patterns = {pick((layout.name(), "*", "pdf*", "???")): pick(("deny", "deny", "allow", "ask")) for _ in range(3)}
    choices = (
        {"permission": {"skill": patterns}},
        {"permission": {"*": "deny", "skill": patterns}},
        {"permission": {"skill": patterns, "*": pick(("deny", "allow"))}},
        {"agent": {"build": {"permission": {"skill": patterns}}}},
        {"tools": {"skill": layout.chance(0.5)}},
    )
    file = pick(("", "", ".opencode/")) + pick(("opencode.json", "opencode.jsonc"))
    return file, layout.as_json(pick(choices), starts=("\ufeff", "// A comment.\n"))


SETTINGS = {"claude": _claude, "codex": _codex, "gemini": _gemini, "copilot": _copilot, "opencode": _opencode}
