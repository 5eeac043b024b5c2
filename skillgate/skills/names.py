"""The names of the files that decide how skills load. They tell whether a commit is worth a look, so this is light."""

from skillgate.runners import LOADERS

RECORDINGS = ".skillgate"

PLUGIN_MANIFEST = ".claude-plugin/plugin.json"
MARKETPLACE = ".claude-plugin/marketplace.json"
PLUGIN_HOOKS = "hooks/hooks.json"
# Other tools have files of these two names as well.
BARE_MANIFEST = "plugin.json"
BARE_MARKETPLACE = "marketplace.json"
# Of the files in a row, the agent reads the first that is there.
CODEX_MANIFESTS = (".codex-plugin/plugin.json", PLUGIN_MANIFEST, ".cursor-plugin/plugin.json")
CODEX_MARKETPLACES = (".agents/plugins/marketplace.json", MARKETPLACE)
COPILOT_MANIFESTS = (".plugin/plugin.json", BARE_MANIFEST, ".github/plugin/plugin.json", PLUGIN_MANIFEST)
COPILOT_MARKETPLACES = (BARE_MARKETPLACE, ".plugin/marketplace.json", ".github/plugin/marketplace.json", MARKETPLACE)
GEMINI_MANIFEST = "gemini-extension.json"
# The files that decide what a plugin loads, each as it lies in its plugin or marketplace.
MANIFESTS = frozenset(
    (*CODEX_MANIFESTS, *CODEX_MARKETPLACES, *COPILOT_MANIFESTS, *COPILOT_MARKETPLACES, GEMINI_MANIFEST, PLUGIN_HOOKS)
)
_MANIFEST_ENDINGS = tuple(f"/{name}" for name in MANIFESTS)
CODEX_POLICY = "agents/openai.yaml"
_POLICY_ENDINGS = (f"/{CODEX_POLICY}", *(f"/{name}" for loader in LOADERS.values() for name in loader.settings))


def is_skill_file(path: str) -> bool:
    return path[-9:].lower() in ("/skill.md", "skill.md")


def is_manifest(path: str) -> bool:
    return f"/{path}".endswith(_MANIFEST_ENDINGS)


def kind_of(manifest: str) -> str:
    """Which of `MANIFESTS` it is."""
    return max((name for name in MANIFESTS if f"/{manifest}".endswith(f"/{name}")), key=len)


def root_of(manifest: str) -> str:
    """The folder of its plugin or marketplace."""
    return manifest.removesuffix(kind_of(manifest)).removesuffix("/")


def is_policy(path: str) -> bool:
    """Whether an agent's settings in such a file can hide, block or cut a skill."""
    return f"/{path}".endswith(_POLICY_ENDINGS)
