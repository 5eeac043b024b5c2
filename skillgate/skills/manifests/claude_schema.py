"""What Claude Code takes in a plugin.json, a marketplace.json and a file of hooks."""

import re
from typing import Annotated, Any

from msgspec import UNSET, Meta, UnsetType, field, to_builtins

from skillgate.skills.manifests.schema import (
    Closed,
    Filled,
    Ignored,
    Metadata,
    Named,
    Object,
    Positive,
    misfit,
    one_of,
    rule,
)

_ID = r"[A-Za-z0-9][A-Za-z0-9._-]*"
Id = Annotated[str, rule("be letters, digits, dots, hyphens and underscores, and start with a letter or digit", _ID)]
Url = Annotated[str, rule("be a whole URL", r"\s*(?!https?:/*\Z)[A-Za-z][A-Za-z0-9+.-]*:.*")]
Path = Annotated[str, rule('start with "./"', r"\./.*")]
Paths = Path | list[Path]
Folder = Annotated[str, rule('start with "./"', r"\.|\./.*")]
MarkdownFile = Annotated[str, rule('start with "./" and end in ".md"', r"\./.*\.md")]
JsonFile = Annotated[str, rule('start with "./" and end in ".json"', r"\./.*\.json")]
McpFile = Annotated[
    str, rule('start with "./" and end in ".json", ".mcpb" or ".dxt"', r"\./.*\.json|(\./|\w+://).*\.(mcpb|dxt)")
]

_RESERVED = re.compile(
    r"^(inline|builtin|skills-dir|synced)$|^claudeai-|\.\.|official[^a-z0-9]*(anthropic|claude)"
    r"|(anthropic|claude)[^a-z0-9]*official|^(anthropic|claude)[^a-z0-9]*(marketplace|plugins|director(y|ies))"
)
# These are taken only from Anthropic's repositories on GitHub.
_ANTHROPICS = """
    agent-skills anthropic-agent-skills anthropic-marketplace anthropic-plugins claude-code-marketplace
    claude-code-plugins claude-community claude-for-financial-services claude-for-legal claude-plugins-community
    claude-plugins-official claude-tag-plugins financial-services-plugins first-party-plugins healthcare
    knowledge-work-plugins life-sciences
"""


class ClaudePerson(Object):
    name: Filled
    email: str = ""
    url: str = ""


class Command(Object):
    source: Path = ""
    content: str = ""
    description: str = ""
    argument_hint: str = ""
    model: str = ""
    allowed_tools: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.source) == bool(self.content):
            raise ValueError("must have either source or content. Give it one of them.")


class Hook(Object, kw_only=True, tag_field="type"):
    timeout: Positive = 1
    condition: str = field(name="if", default="")


class CommandHook(Hook, tag="command"):
    command: str
    args: tuple[str, ...] = ()
    shell: Annotated[str, one_of("bash", "powershell")] = "bash"
    is_async: bool = field(name="async", default=False)


class PromptHook(Hook, tag="prompt"):
    prompt: str


class AgentHook(Hook, tag="agent"):
    prompt: str


class HttpHook(Hook, tag="http"):
    url: str


class ToolHook(Hook, tag="mcp_tool"):
    server: str
    tool: str


class HookMatcher(Object):
    hooks: list[CommandHook | PromptHook | AgentHook | HttpHook | ToolHook]
    matcher: str = ""


class Guards(Object, rename="pascal"):
    """A broken hook of another event is only skipped. One of these may guard a tool, so it stops the plugin."""

    pre_tool_use: list[HookMatcher] | None = None
    permission_request: list[HookMatcher] | None = None


class InlineHooks(Guards):
    hooks: Any = field(name="hooks", default=None)

    def __post_init__(self) -> None:
        if has_guards(self.hooks):
            raise ValueError('has its events inside a second "hooks". Move them up.')


class HooksFile(Object):
    hooks: Guards


def has_guards(events: Any) -> bool:
    return isinstance(events, dict) and bool(events.get("PreToolUse") or events.get("PermissionRequest"))


class LocalServer(Object):
    command: Filled
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)


class RemoteServer(Object):
    url: str
    headers: dict[str, str] = field(default_factory=dict)


_SERVERS = {
    "stdio": LocalServer,
    "sdk": Named,
    **dict.fromkeys(("http", "streamable-http", "sse", "ws", "sse-ide", "ws-ide", "claudeai-proxy"), RemoteServer),
}


class McpServer(Object):
    """Its type says which of the other fields count. That may be left out, which a tagged union does not allow."""

    type: Annotated[str, one_of(*_SERVERS)] = "stdio"
    timeout: float = 0
    name: Any = UNSET
    command: Any = UNSET
    args: Any = UNSET
    env: Any = UNSET
    url: Any = UNSET
    headers: Any = UNSET

    def __post_init__(self) -> None:
        if reason := misfit(to_builtins(self), _SERVERS[self.type]):
            raise ValueError(f"is taken for the type {self.type}, and {reason}")


class LspServer(Closed):
    command: Annotated[str, rule("be one word or an absolute path, with the rest in args", r"/.*|[^ ]+")]
    extension_to_language: Annotated[
        dict[Annotated[str, rule("start with a dot", r"\..+")], Filled], Meta(min_length=1)
    ]
    args: tuple[str, ...] = ()
    transport: Annotated[str, one_of("stdio", "socket")] = "stdio"
    env: dict[str, str] = field(default_factory=dict)
    initialization_options: Any = None
    settings: Any = None
    workspace_folder: str = ""
    startup_timeout: Positive = 1
    shutdown_timeout: Positive = 1
    request_timeout: Positive = 1
    restart_on_crash: bool = False
    max_restarts: float = 0
    diagnostics: bool = False


class Monitor(Closed):
    name: Filled
    command: Filled
    description: Filled
    when: Annotated[str, rule("be always or on-skill-invoke:NAME", "always|on-skill-invoke:.+")] = "always"


class Option(Closed):
    type: Annotated[str, one_of("string", "number", "boolean", "directory", "file")]
    title: str
    description: str
    default: str | float | bool | list[str] = ""
    required: bool = False
    multiple: bool = False
    sensitive: bool = False
    min: float = 0
    max: float = 0
    options: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.options and not self.default and not self.required:
            raise ValueError("has options, and may be left empty. Give it a default, or make it required.")


class Channel(Closed):
    server: Filled
    display_name: str = ""
    user_config: dict[str, Option] = field(default_factory=dict)


class Dependency(Object):
    name: Id
    marketplace: str = ""


class Experimental(Object):
    themes: Paths = ""
    output_styles: Paths = ""
    monitors: JsonFile | list[Monitor] = ""
    evals: str | list[str] = ""


OptionName = Annotated[str, rule("be letters, digits and underscores, with no digit first", r"[A-Za-z_][A-Za-z0-9_]*")]
McpServers = McpFile | dict[str, McpServer]
LspServers = JsonFile | dict[str, LspServer]
EntryHooks = JsonFile | dict[str, list[HookMatcher]]


class ClaudeManifest(Object):
    """A plugin.json. A wrong description, author or the like is only dropped."""

    name: Annotated[str, rule("not be empty, nor hold a space, @, : or /", r"[^\s@:/\\]+")]
    version: str = ""
    default_enabled: bool = True
    dependencies: tuple[Annotated[str, rule("be NAME or NAME@MARKETPLACE", rf"{_ID}(@.+)?")] | Dependency, ...] = ()
    skills: Folder | list[Folder] = ""
    commands: Paths | dict[str, Command] = ""
    agents: MarkdownFile | list[MarkdownFile] = ""
    output_styles: Paths = ""
    themes: Paths = ""
    workflows: Paths = ""
    types: Annotated[str, rule('start with "./" and end in ".d.ts"', r"\./.*\.d\.ts")] = ""
    hooks: JsonFile | InlineHooks | list[JsonFile | InlineHooks] = ""
    mcp_servers: McpServers | list[McpServers] = ""
    lsp_servers: LspServers | list[LspServers] = ""
    monitors: JsonFile | list[Monitor] = ""
    settings: dict[str, Any] = field(default_factory=dict)
    user_config: dict[OptionName, Option] = field(default_factory=dict)
    channels: tuple[Channel, ...] = ()
    experimental: Experimental | Ignored | None = None

    def __post_init__(self) -> None:
        if not self.name.isprintable():
            raise ValueError("has an invisible character in its name. Remove that.")


class ClaudeEntry(ClaudeManifest, kw_only=True):
    """A marketplace's plugin. Here every field counts."""

    name: Id
    source: str | dict[str, Any]
    strict: bool = True
    schema: str = field(name="$schema", default="")
    display_name: str = ""
    description: str = ""
    author: ClaudePerson | UnsetType = UNSET
    homepage: Url = ""
    repository: str = ""
    license: str = ""
    category: str = ""
    keywords: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    headers: dict[str, str] = field(default_factory=dict)
    headers_helper: str = ""
    hooks: EntryHooks | list[EntryHooks] = ""  # type: ignore[assignment]


class ClaudeMarketplace(Object):
    """An entry that does not fit costs only its own plugin."""

    name: Id
    owner: ClaudePerson
    plugins: list[Any]
    schema: str = field(name="$schema", default="")
    version: str = ""
    description: str = ""
    metadata: Metadata | UnsetType = UNSET
    force_remove_deleted_plugins: bool = False
    allow_cross_marketplace_dependencies_on: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        name = self.name.lower()
        if name.replace(".", "-") in _ANTHROPICS.split():
            # No file says where a repository is hosted, so the owner has to tell.
            is_reserved = "anthropic" not in f"{self.owner.name} {self.owner.email} {self.owner.url}".lower()
        else:
            is_reserved = bool(_RESERVED.search(name))
        if is_reserved:
            raise ValueError(f"has the name {self.name}, which is reserved. Choose another.")
