"""Where a skill's recording belongs."""

from skillgate.measure.digests import digest
from skillgate.skills.names import RECORDINGS


def path_of(folder: str) -> str:
    """One flat, visible file a skill. No two folders share a name."""
    name = folder.replace("%", "%25").replace("+", "%2B").replace("/", "+")
    name = f"_{name}" if name.startswith((".", "_")) else name or "_root"
    if len(name.encode(errors="replace")) > 200:
        name = f"{digest(folder)}{name[-40:]}"
    return f"{RECORDINGS}/{name}.json"


def name_in(path: str) -> str:
    """The name of the folder that `path_of` was given, where it needed no escape."""
    return path.removeprefix(f"{RECORDINGS}/").removesuffix(".json").rpartition("+")[2]
