"""What a replay loads. Imports are a large part of its time."""

import re

from tests.repo import HARMLESS

# Each name also stands for the modules below it.
ONLY_FOR_RUNS = {
    "anthropic",
    "asyncio",
    "skillgate.gate.collect",
    "skillgate.gate.drafting",
    "skillgate.gate.forecast",
    "skillgate.gate.live",
    "skillgate.measure.batch",
    "skillgate.measure.budget",
    "skillgate.measure.cache",
    "skillgate.measure.harness",
    "skillgate.measure.ledger",
    "skillgate.measure.meter",
    "skillgate.measure.prices",
    "skillgate.measure.rates",
    "skillgate.measure.source",
}
ONLY_FOR_SAVING = {
    "skillgate.gate.accept",
    "skillgate.gate.acceptances",
    "skillgate.gate.other_bases",
    "skillgate.gate.record",
    "skillgate.gate.references",
    "skillgate.gate.saving",
    "skillgate.gate.writer",
}
ONLY_FOR_TRIGGER_FIELDS = {"skillgate.gate.matcher", "skillgate.triggers"}
NOT_FOR_A_REPLAY = ONLY_FOR_RUNS | ONLY_FOR_SAVING | ONLY_FOR_TRIGGER_FIELDS


def with_imports(repo, *arguments):
    """What the command did as a process of its own, and the modules that it loaded."""
    done = repo.using(PYTHONPROFILEIMPORTTIME="1").shell("skillgate", *arguments, "--format", "json")
    return done, set(re.findall(r"^import time:.*\| +(\S+)$", done.err, re.MULTILINE))


def test_a_replay_loads_nothing_that_measures_saves_or_matches(quick):
    quick.describe(HARMLESS)
    quick.record()
    quick.stage()

    done, loaded = with_imports(quick, "check", "--staged")

    assert (done.verdict, done.skill["source"]) == ((0, "pass"), "replay")
    assert "skillgate.gate.replay" in loaded
    assert loaded & NOT_FOR_A_REPLAY == set()


def test_each_of_those_names_is_a_module_that_a_recording_of_new_trigger_fields_loads(quick):
    quick.describe(HARMLESS, extra="trigger_keywords: [forms]\n")

    done, loaded = with_imports(quick, "record")

    assert done.runs
    assert NOT_FOR_A_REPLAY - loaded == set()
