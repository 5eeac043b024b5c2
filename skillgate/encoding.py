"""Bytes to text, for every file and every program's output. Paths alone go through `os.fsdecode`."""


def decode(content: bytes, *, lossy: bool = False) -> str:
    """UTF-8, with or without a byte-order mark. Text that is only shown or searched may be `lossy`, and never fails."""
    return content.decode("utf-8-sig", errors="replace" if lossy else "strict")
