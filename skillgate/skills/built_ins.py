"""The names that the tested versions of the agents have built in, and what a project's skill of such a name does."""

from skillgate.runners import CLAUDE, CODEX, COPILOT, GEMINI, OPENCODE

# Each follows an agent's title.
REPLACED = "has a built-in skill named {name}, which this one replaces"
KEPT = "has a built-in skill named {name}, and never loads a project's skill of that name"
BOTH = "has a built-in skill named {name}, and lists both under that name"
COMMAND = "has a built-in command /{name}, so users can call only one of the two"

_NAMES = {
    (CLAUDE, REPLACED): """batch code-review dataviz debug deep-research doctor fewer-permission-prompts init
        keybindings-help loop plugin-authoring run run-skill-generator security-review simplify update-config verify""",
    (CLAUDE, KEPT): "claude-api workflow-authoring",
    (CLAUDE, COMMAND): """add-dir agents auto-mode-setup autocompact branch bug clear color compact config context copy
        cost diff effort exit export fast feedback focus goal heapdump help hooks ide insights list-agents login logout
        mcp memory model output-style permissions plan plugin recap release-notes reload-plugins reload-skills rename
        resume rewind sandbox schedule skills status statusline tasks team-onboarding theme upgrade usage""",
    (CODEX, BOTH): "imagegen openai-docs skill-creator skill-installer",
    (GEMINI, REPLACED): "antigravity-support skill-creator",
    (COPILOT, REPLACED): "customize-cloud-agent github-pr-media",
    (OPENCODE, REPLACED): "customize-opencode",
}
# By agent and name.
CLASHES = {(agent, name): clash for (agent, clash), names in _NAMES.items() for name in names.split()}
NAMES = frozenset(name for _, name in CLASHES)


def replaceable(agent: str) -> list[str]:
    return _NAMES[agent, REPLACED].split()
