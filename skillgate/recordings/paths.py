"""Where a skill's recording belongs."""

from skillgate.measure.digests import digest
from skillgate.skills.names import RECORDINGS


def path_of(folder: str) -> str:
    """One flat, visible file a skill. No two folders share a name."""
    name = folder.replace("%", "%25").replace("+", "%2B").replace("/", "+")
    if not name:
        name = "_root"
    elif name.startswith((".", "_")):
        name = f"_{name}"
    if len(name.encode(errors="replace")) > 200:
        name = f"{digest(folder)}{name[-40:]}"
    return f"{RECORDINGS}/{name}.json"


def is_of_a_skill_in(path: str, folder: str) -> bool:
    """Whether that is where the recording of this folder belongs, or of one below it."""
    return path == path_of(folder) or path.startswith(path_of(f"{folder}/").removesuffix(".json"))


def name_in(path: str) -> str:
    """The name of the folder that `path_of` was given, where it needed no escape."""
    return path.removeprefix(f"{RECORDINGS}/").removesuffix(".json").rpartition("+")[2]
