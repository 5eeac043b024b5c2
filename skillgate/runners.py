"""The runners, and how each agent loads and lists skills. A new agent is a row here, and a module in `agents/`."""

from typing import NamedTuple

CLAUDE = "claude"
CODEX = "codex"
GEMINI = "gemini"
COPILOT = "copilot"
OPENCODE = "opencode"
# The runner that needs no model: it matches the trigger fields.
MATCHER = "triggers"
# Claude Code's own folder of skills, in a project or a home. Some other agents read it too.
CLAUDE_SKILLS = ".claude/skills"
CLAUDE_COMMANDS = ".claude/commands"
SHARED_SKILLS = ".agents/skills"
MOST_DEPTH = 9
# For an agent that lists any number of skills. A request has to fit the model's context even so.
_NO_BUDGET = 100_000


class Loader(NamedTuple):
    """How an agent finds skills, and what it shows of them."""

    title: str
    # Those of a project that it joins into one list. Of two namesakes, that in the earlier folder wins.
    folders: tuple[str, ...] = ()
    # Whether it adds the same folders of every project above, up to the repository's root.
    climbs: bool = True
    # Of two namesakes in one folder: whether the first by path wins, or else the shallower. Whether it lists both.
    goes_by_path: bool = False
    lists_namesakes: bool = False
    # How far it looks into its folders, and those of them in which a skill's folder may start with a dot.
    depth: int = MOST_DEPTH
    reads_dot_folders_in: tuple[str, ...] = ()
    reads_linked_files: bool = True
    reads_inside_skills: bool = True
    command_depth: int = 0
    # The characters of its whole listing, and those that it adds to each entry. Or else bytes of UTF-8.
    budget: int = 8000
    markup: int = 1
    counts_bytes: bool = False
    # Beside `name` and `description`: the fields, or the file, that decide what it lists.
    obeys: tuple[str, ...] = ()
    # The flaws of skills/flaws.py for which it leaves a skill out. Claude Code's have lint rules of their own.
    drops: str = ""
    # The files in a project that can hide, block or cut a skill.
    settings: tuple[str, ...] = ()


class Profile(NamedTuple):
    """What is known of a runner, an agent's program or an API, without starting it."""

    # Its class in `agents/`, as MODULE:CLASS.
    driver: str
    # The agent that it stands for. Without one, it lists skills as Claude Code does.
    agent: str
    # Of the tokens in a request, those that are its own.
    preamble: int
    login: str
    # The variable that takes its key, and for a program the npm package that it is tested with.
    key: str = ""
    package: str = ""
    # The oldest version of its program that is accepted, and the command that updates one.
    oldest: str = ""
    update: str = ""
    # What a run takes of the machine. Memory that its processes share with other runs is left out.
    megabytes: int = 1
    cpu_seconds: float = 0.01
    # Whether the API can cache its listing only together with the query.
    caches_with_the_query: bool = False
    # Whether it can be given earlier turns as real ones.
    takes_history: bool = False
    # What a reader of its figures has to know.
    caveat: str = ""


LOADERS = {
    CLAUDE: Loader(
        "Claude Code",
        folders=(CLAUDE_SKILLS, CLAUDE_COMMANDS),
        depth=1,
        reads_dot_folders_in=(CLAUDE_SKILLS, CLAUDE_COMMANDS),
        command_depth=MOST_DEPTH,
        obeys=("when_to_use", "paths", "disable-model-invocation"),
        settings=(".claude/settings.json", ".claude/settings.local.json"),
    ),
    CODEX: Loader(
        "Codex",
        folders=(SHARED_SKILLS, ".codex/skills"),
        lists_namesakes=True,
        depth=6,
        reads_linked_files=False,
        # 2% of a context of 272,000 tokens, at four bytes each.
        budget=21_760,
        markup=40,
        counts_bytes=True,
        obeys=("agents/openai.yaml",),
        drops="file-name not-utf8 byte-order-mark no-frontmatter bad-yaml wrapped-colon tabs duplicate-field "
        "no-description empty-description structured-description structured-name long-name odd-metadata",
        settings=(".codex/config.toml",),
    ),
    GEMINI: Loader(
        "Gemini CLI",
        folders=(SHARED_SKILLS, ".gemini/skills"),
        climbs=False,
        depth=1,
        budget=_NO_BUDGET,
        drops="file-name no-frontmatter no-name-line null-name no-description-line",
        settings=(".gemini/settings.json",),
    ),
    COPILOT: Loader(
        "Copilot",
        folders=(".github/skills", SHARED_SKILLS, CLAUDE_SKILLS, CLAUDE_COMMANDS),
        goes_by_path=True,
        reads_inside_skills=False,
        command_depth=1,
        budget=15_000,
        markup=95,
        obeys=("disable-model-invocation",),
        drops="file-name utf-16 no-frontmatter bad-yaml colon wrapped-colon inner-value tabs leading-mark "
        "duplicate-key null-description structured-description typed-description long-description null-name "
        "typed-name structured-name long-name odd-name hint-not-text flag-not-boolean odd-tools",
        settings=(".github/copilot/settings.json", ".github/copilot/settings.local.json"),
    ),
    OPENCODE: Loader(
        "OpenCode",
        # It reads them all at once and keeps the last namesake to arrive, so this is only the usual order.
        folders=(".opencode/skills", ".opencode/skill", SHARED_SKILLS, CLAUDE_SKILLS),
        reads_dot_folders_in=(CLAUDE_SKILLS, SHARED_SKILLS),
        budget=_NO_BUDGET,
        drops="file-name utf-16 no-frontmatter bad-yaml inner-value leading-mark duplicate-key no-description "
        "null-description structured-description typed-description dated-description tagged-description "
        "no-name null-name typed-name structured-name",
        settings=("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"),
    ),
}

RUNNERS = {
    CLAUDE: Profile(
        driver="claude:Claude",
        agent=CLAUDE,
        preamble=4000,
        login="Log in with `claude auth login`, or set ANTHROPIC_API_KEY.",
        key="ANTHROPIC_API_KEY",
        # An older one sends the API any file that a query names after @, and a pull request controls the queries.
        oldest="2.1.257",
        update="claude update",
        megabytes=50,
        cpu_seconds=0.5,
        caches_with_the_query=True,
        takes_history=True,
    ),
    CODEX: Profile(
        driver="codex:Codex",
        agent=CODEX,
        preamble=9000,
        login="Log in with `codex login`, or set CODEX_API_KEY. A login in the system's keyring cannot be used.",
        key="CODEX_API_KEY",
        package="@openai/codex@0.177.3",
        megabytes=50,
        cpu_seconds=1,
        caveat="Codex is measured with descriptions on. By default it sends names only, until its config.toml has "
        "features.omit_skill_descriptions = false.",
    ),
    GEMINI: Profile(
        driver="gemini:Gemini",
        agent=GEMINI,
        preamble=9000,
        login="Log in by starting `gemini`, or set GEMINI_API_KEY.",
        key="GEMINI_API_KEY",
        package="@google/gemini-cli@0.72.0",
        megabytes=170,
        cpu_seconds=2.5,
    ),
    COPILOT: Profile(
        driver="copilot:Copilot",
        agent=COPILOT,
        preamble=3600,
        login="Log in with `copilot login`, or set COPILOT_GITHUB_TOKEN or your provider's key.",
        key="COPILOT_GITHUB_TOKEN",
        package="@github/copilot@1.0.102",
        # An older one fails on --disable-client-telemetry. Before 1.0.93 it also took settings from config.json.
        oldest="1.0.100",
        update="copilot update",
        megabytes=200,
        cpu_seconds=2,
    ),
    # Its key's variable is that of the model's provider.
    OPENCODE: Profile(
        driver="opencode:OpenCode",
        agent=OPENCODE,
        preamble=3600,
        login="Log in with `opencode auth login`, or set your provider's key.",
        package="opencode-ai@1.19.5",
        megabytes=500,
        cpu_seconds=6,
    ),
    "anthropic": Profile(
        driver="anthropic_api:Anthropic",
        agent=CLAUDE,
        preamble=500,
        login="Set ANTHROPIC_API_KEY.",
        key="ANTHROPIC_API_KEY",
        takes_history=True,
    ),
    "openai": Profile(
        driver="openai_api:OpenAI",
        agent="",
        preamble=150,
        login="Set OPENAI_API_KEY, and OPENAI_BASE_URL for another server.",
        key="OPENAI_API_KEY",
        takes_history=True,
    ),
    MATCHER: Profile(driver="", agent="", preamble=0, login=""),
}


def loader(agent: str) -> Loader:
    return LOADERS.get(agent, Loader(agent))


def listing_agent(runner: str) -> str:
    """The agent whose listings the runner is given. The matcher has none."""
    if runner == MATCHER:
        return ""
    return RUNNERS[runner].agent or CLAUDE


def titles(agents: tuple[str, ...]) -> str:
    *others, last = (loader(agent).title for agent in agents)
    if not others:
        return last
    return f"{', '.join(others)} and {last}"


def program_variable(runner: str) -> str:
    return f"SKILLGATE_{runner.upper()}"
