"""Writing a file so that only its content changes, and a crash or a full disk does not lose the old one."""

import codecs
import contextlib
import os
import stat

from skillgate.errors import SkillgateError
from skillgate.repo import links


def inside(root: str, path: str) -> str:
    """The real place of `path` under `root`. A link that leads out, or to git's own files, is refused."""
    top = os.path.realpath(root)
    real = links.realpath(os.path.join(top, path))
    if not real.startswith(os.path.join(top, "")) or ".git" in os.path.relpath(real, top).lower().split(os.sep):
        raise SkillgateError(f"{path} is a link that leads out of the repository; it was not touched.")
    return real


def itself(root: str, path: str) -> str:
    """As `inside`, but only its folder is resolved: removing a link must not remove what it leads to."""
    folder, name = os.path.split(path)
    return os.path.join(inside(root, folder) if folder else root, name)


def lock(path: str) -> contextlib.AbstractContextManager[object]:
    """It waits for any other process that holds it, and ends with its own process."""
    # It imports asyncio, which a commit that writes nothing does not wait for.
    from filelock import FileLock

    return FileLock(path)


def write_generated(path: str, content: bytes) -> None:
    """For text that is made anew each time, with LF. It gets the line endings and byte-order mark of the old file."""
    first_line = b""
    if os.path.isfile(path):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            first_line = file.readline()
    if first_line.endswith(b"\r\n"):
        content = content.replace(b"\n", b"\r\n")
    if first_line.startswith(codecs.BOM_UTF8):
        content = codecs.BOM_UTF8 + content
    write(path, content)


def write(path: str, content: bytes) -> None:
    """A finished copy takes the file's place in one step. Where no copy would pass for it, it is overwritten."""
    path = os.path.realpath(path)
    partial = f"{path}.{os.urandom(4).hex()}.partial"
    exists = os.path.isfile(path)
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        _create(partial, content, is_private=exists)
        if not exists or _made_like(partial, path):
            os.replace(partial, path)
        else:
            os.unlink(partial)
            _overwrite(path, content)
    except OSError as error:
        raise SkillgateError(f"cannot write {path}: {error.strerror}. It is as it was.") from error
    finally:
        with contextlib.suppress(OSError):
            os.unlink(partial)


def remove(path: str) -> bool:
    """Whether it was there."""
    try:
        os.unlink(path)
    except FileNotFoundError:
        return False
    except OSError as error:
        raise SkillgateError(f"cannot remove {path}: {error.strerror}") from error
    return True


def _create(path: str, content: bytes, *, is_private: bool) -> None:
    mode = 0o600 if is_private else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _made_like(copy: str, path: str) -> bool:
    """Gives the copy the file's owner, mode and extended attributes. Whether nothing else tells the two apart."""
    old = os.stat(path)
    # Only on Linux can Python see the attributes, and with them an access list.
    if old.st_nlink > 1 or not hasattr(os, "listxattr"):
        return False
    try:
        os.chown(copy, old.st_uid, old.st_gid)
        attributes = _attributes(path)
        for name, value in attributes.items() - _attributes(copy).items():
            os.setxattr(copy, name, value)
        os.chmod(copy, stat.S_IMODE(old.st_mode))
        return _attributes(copy) == attributes
    except OSError:
        return False


def _attributes(path: str) -> dict[str, bytes]:
    try:
        names = os.listxattr(path)
    except OSError:
        # The disk has none.
        return {}
    return {name: os.getxattr(path, name) for name in names}


def _overwrite(path: str, content: bytes) -> None:
    """The old content waits in a file beside it, until the new is on the disk or the old is back."""
    with open(path, "r+b") as file:
        old = file.read()
    backup = f"{path}.{os.urandom(4).hex()}.old"
    is_whole = True
    try:
        _create(backup, old, is_private=True)
        is_whole = False
        _fill(path, content)
        is_whole = True
    finally:
        if not is_whole:
            try:
                _fill(path, old)
            except OSError as error:
                raise SkillgateError(f"cannot write {path}: {error.strerror}. What it held is in {backup}") from error
        with contextlib.suppress(OSError):
            os.unlink(backup)


def _fill(path: str, content: bytes) -> None:
    # It is cut only afterwards, so that it keeps the room that the old content needs.
    with open(path, "r+b") as file:
        file.write(content)
        file.truncate()
        os.fsync(file.fileno())
