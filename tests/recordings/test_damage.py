"""A damaged recording is named in a short message. It never crashes or hangs a check."""

import contextlib
import json
import random
import re

import pytest

from skillgate.errors import SkillgateError
from skillgate.recordings import store
from tests.caps import capped
from tests.repo import DAMAGED, RECORDING
from tests.tools import ROOT

SAMPLES = [(ROOT / f"fixtures/format-{number}/recording.json").read_bytes() for number in (1, 2)]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"[" * 200_000, "nested too deep"),
        (b'{"version": \xff}', "not UTF-8"),
        (b'{"version": ' + b"9" * 9000 + b"}", "9,000 digits"),
        (SAMPLES[1].replace(b'"status": "', b'"status": "' + b"x" * 90_000), "Invalid enum value"),
    ],
    ids=["deep", "bytes", "number", "long"],
)
def test_the_message_is_short_and_plain(content, words):
    with pytest.raises(SkillgateError, match=f"sample is corrupt: .*{words}.* Restore it") as raised:
        store.parse("sample", content)
    assert len(str(raised.value)) < 400


@pytest.mark.parametrize(("runs", "code"), [(store.MOST_RUNS, 1), (10**9, 2)])
def test_a_count_of_runs_is_judged_up_to_its_limit(quick, runs, code):
    quick.recorded().describe(DAMAGED).record()
    counts = f'"earlier": {{"hits": {runs}, "runs": {runs}}}'
    quick.write(RECORDING, re.sub(r'"earlier": \{"hits": [1-9].*?\}', counts, quick.read(RECORDING)))
    with capped():
        done = quick.offline.run("check", "--format", "html")
    assert (done.code, RECORDING in done.err) == (code, code == 2)


ODD = [None, True, -1, 0, 10**14, 1.5, float("nan"), "", "\ud800", [], [[]], [None], {}, {"runs": {}}]


def damaged(sample, generator):
    data = holder = json.loads(sample)
    while True:
        place = generator.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not holder[place] or not isinstance(holder[place], dict | list) or generator.random() < 0.1:
            holder[place] = generator.choice(ODD)
            return json.dumps(data).encode()
        holder = holder[place]


def test_what_opens_can_be_written_again_and_the_rest_is_refused():
    generator = random.Random(1)
    with capped(20):
        for _ in range(600):
            with contextlib.suppress(SkillgateError):
                store.dump("skills/pdf", store.parse("sample", damaged(generator.choice(SAMPLES), generator)))
