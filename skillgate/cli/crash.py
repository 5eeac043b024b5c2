"""The last handler. Python would exit with 1, which here means that a description is at fault.

It imports little, as the fault may be a broken import.
"""

import sys
import tempfile
import traceback

from skillgate.cli.output import say
from skillgate.errors import USAGE
from skillgate.redaction import redact


def report(error: Exception) -> int:
    """The exit code."""
    trace = redact(f"Python {sys.version} on {sys.platform}\n{''.join(traceback.format_exception(error))}")
    summary = redact(f"{type(error).__name__}: {error}")
    say(f"skillgate: this is skillgate's own fault, and says nothing about your skills ({summary[:200]}).")
    try:
        with tempfile.NamedTemporaryFile(prefix="skillgate-crash-", suffix=".txt", delete=False) as file:
            file.write(trace.encode(errors="backslashreplace"))
    except OSError:
        for line in trace.splitlines():
            say(line)
    else:
        say(f"skillgate: please send the trace with a bug report: {file.name}")
    return USAGE
