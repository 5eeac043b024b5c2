"""Reading one eval file, in whichever shape its author wrote the cases down."""

import re
from collections.abc import Callable
from typing import Any

from skillgate.evals import documents, structure
from skillgate.evals.cases import EvalFile
from skillgate.evals.items import ItemReader
from skillgate.evals.keys import KNOWN, Keys
from skillgate.repo.snapshot import Snapshot, basename
from skillgate.skills import names
from skillgate.skills.faults import Unreadable


def read(
    path: str,
    content: bytes,
    *,
    required: bool,
    is_skill_name: Callable[[str], bool] = lambda name: False,
    keys: Keys = KNOWN,
    label: bool | None = None,
    snapshot: Snapshot | None = None,
    name: str = "",
) -> EvalFile:
    """The cases in a file. One that is not `required` to be an eval set may turn out to hold none.

    With a `label`, it is a text file with a query a line. The folders of workspaces are read from `snapshot`.
    `name` stands for the file's own in telling what a broken one was meant to be.
    """
    file = EvalFile(path)
    reader = ItemReader(keys, is_skill_name)
    data = None
    try:
        file.text = documents.text_of(content)
        if label is None:
            data = documents.parse(path, file.text, keys.is_header)
            structure.add_cases(file, data, reader, snapshot, required=required)
        else:
            _add_lines(file, label)
    except (UnicodeDecodeError, Unreadable) as error:
        file.refuse(documents.fault_of(error, file.text))
    if file.rows:
        return file
    hint = _hint(file, data, reader)
    if file.unreadable and not required:
        file = _of_broken_file(file, name or basename(path).lower(), content)
    if hint and file.unreadable:
        file.refuse(file.faults[0]._replace(message=f"{file.faults[0].message} {hint}"))
    file.hint = hint
    return file


def _hint(file: EvalFile, data: Any, reader: ItemReader) -> str:
    """The setting with which a file that gives no case would give some. Empty if none is found."""
    from skillgate.evals import hints

    if any(fault.rule != "evals-unreadable" for fault in file.faults):
        return ""
    trial = EvalFile(file.path)
    try:
        if file.path.lower().endswith((".csv", ".tsv")):
            data = data or documents.parse(file.path, file.text, hints.may_be_header)
        if spellings := hints.guess(data, reader):
            structure.add_cases(trial, data, ItemReader(Keys(spellings), reader.is_skill_name), None, required=False)
    except Unreadable:
        return ""
    if not trial.rows:
        return ""
    return f"If this is what its keys mean, add it to the settings: {hints.setting(spellings)}"


def _add_lines(file: EvalFile, label: bool) -> None:
    lines = map(str.strip, re.split(r"[\r\n]", file.text))
    queries = [line for line in lines if line and not _is_comment(line)]
    key = "positives" if label else "negatives"
    structure.add_cases(file, {key: queries}, ItemReader(KNOWN, lambda name: False), None, required=False)
    if not queries:
        file.skipped.append("it holds no query")


def _is_comment(line: str) -> bool:
    """A line such as `#12 fails` is a query."""
    return bool(re.match(r"#(?!\d)", line))


def _of_broken_file(file: EvalFile, name: str, content: bytes) -> EvalFile:
    """It is an error only if it was meant to be an eval set. A fixture may be broken on purpose."""
    problem = file.faults[0].message
    if names.is_results(name):
        return EvalFile(file.path, why_no_set=problem)
    # The second is the skill's own name.
    if name.startswith(("evals.", "skill.")) or _mentions_a_label(content):
        return file
    if re.search(rb"(?i)prompt|query", content.replace(b"\0", b"")):
        return EvalFile(file.path, skipped=[problem])
    return EvalFile(file.path, why_no_set=problem)


def _mentions_a_label(content: bytes) -> bool:
    """In any spelling of the key, and in UTF-16 too."""
    squeezed = content[: documents.MOST_BYTES].lower().translate(None, b"\0 _-")
    return b"shouldtrigger" in squeezed or b"expectedskill" in squeezed
