"""The exit codes, and the errors that stand for them."""

PASSED, FAILED, USAGE, UNMEASURED = 0, 1, 2, 3


class SkillgateError(Exception):
    """Something the user can mend. It is printed as a message, never as a traceback."""

    exit_code = USAGE


class Unmeasured(SkillgateError):
    """The harness gave no answer. That says nothing about a description."""

    exit_code = UNMEASURED
