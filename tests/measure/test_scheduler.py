"""How many runs are in flight, which start early, and how they back off."""

import itertools
import threading
import time
from collections import deque
from dataclasses import replace
from types import SimpleNamespace

import pytest

from fixtures.scripted_api import Reply, load, word_overlap
from skillgate.measure import pool
from skillgate.settings import Settings
from tests import topics
from tests.repo import DAMAGED, GOOD, SIGN
from tests.topics import description, query

ABOUT = [f"t{number}" for number in range(10)]
HARMLESS = f"{description(*ABOUT)} Quickly."
LOSES = description(*ABOUT[1:])
AN_ANSWER = "Here is how I would go about that. " * 10


@pytest.fixture
def pdf(group):
    topics.add(group, "skills/pdf", *ABOUT, negatives=[f"n{topic}" for topic in ABOUT])
    return group.commit()


class Slow:
    """The model that goes by topics. It takes its time, and notes the queries in flight as each arrives."""

    def __init__(self, seconds=0.15):
        self.together = []
        self._seconds = seconds
        self._in_flight = []
        self._lock = threading.Lock()
        self._choose = topics.model()

    def __call__(self, request):
        with self._lock:
            self._in_flight.append(request.query)
            self.together.append(list(self._in_flight))
        time.sleep(self._seconds)
        with self._lock:
            self._in_flight.remove(request.query)
        return self._choose(request)

    @property
    def peak(self):
        return max(map(len, self.together))


class Limited:
    """Answers three requests a second, and turns the others away."""

    def __init__(self):
        self.arrivals = []
        self._admitted = deque(maxlen=3)
        self._lock = threading.Lock()
        self._choose = topics.model()

    def __call__(self, request):
        with self._lock:
            now = time.monotonic()
            is_over = len(self._admitted) == 3 and now - self._admitted[0] < 1
            self.arrivals.append((now, is_over))
            if is_over:
                return Reply("Slow down.", status=429, headers={"retry-after": "1"})
            self._admitted.append(now)
        return self._choose(request)


def test_by_default_many_runs_are_in_flight_and_workers_is_their_ceiling(pdf, api):
    api.model = Slow(0.4)
    assert pdf.describe(HARMLESS).check().verdict == (0, "pass")
    assert 8 < api.model.peak <= 32
    api.model = Slow(0.02)
    assert pdf.check("--mode", "live", "--workers", "3").verdict == (0, "pass")
    assert api.model.peak <= 3


def test_one_run_writes_a_listing_to_the_apis_cache_before_the_others_read_it(pdf, api):
    api.model = Slow()
    for number in range(6):
        pdf.describe("Some words here. " * 50, f"skills/long{number}")
    pdf.commit().describe(HARMLESS).check()
    assert [len(queries) for queries in api.model.together[:3]] == [1, 1, 1]
    assert (
        sum("cache_creation_input_tokens" in request.usage for request in api.requests if not request.is_control) == 1
    )


@pytest.mark.parametrize(
    ("settings", "megabytes", "workers"),
    [
        (Settings(), 8000, 32),
        (Settings(), 500, 5),
        (Settings(workers=64), 500, 5),
        (Settings(workers=64), 64000, 64),
        (Settings(), 10, 1),
        (Settings(runner="opencode"), 64000, 5),
        (Settings(runner="openai", model="qwen3:8b"), 8000, 4),
    ],
)
def test_the_machine_bounds_the_workers(monkeypatch, settings, megabytes, workers):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=megabytes * 10**6))
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(pool, "_CGROUP_LIMITS", ())
    assert pool.most_workers(settings) == workers


@pytest.mark.parametrize(("limit", "workers"), [("300000000\n", 3), ("max\n", 16)])
def test_a_containers_limit_on_memory_counts(monkeypatch, tmp_path, limit, workers):
    (tmp_path / "memory.max").write_text(limit)
    monkeypatch.setattr(pool, "_CGROUP_LIMITS", [tmp_path / "memory.max"])
    assert pool.most_workers(Settings(workers=16)) == workers


@pytest.mark.parametrize("runner", ["anthropic", "claude"])
def test_under_a_rate_limit_all_workers_back_off_and_the_check_gets_its_verdict(group, api, runner):
    topics.add(group, "skills/pdf", *ABOUT[:2])
    api.model = Limited()
    done = group.check("--runner", runner)
    assert done.verdict == (0, "pass")
    refusals = [when for when, was_refused in api.model.arrivals if was_refused]
    assert len(refusals) < 2 * done.runs
    if runner == "anthropic":
        # Those that were on their way at the first refusal have arrived well before its wait is over.
        assert not [when for when, _ in api.model.arrivals if 0.7 < when - refusals[0] < 0.95]


@pytest.mark.parametrize(("status", "code", "requests"), [(500, 3, 3), (429, 0, 5)])
def test_a_run_gets_three_tries_and_one_that_the_rate_limit_turns_away_uses_none(
    quick, api, monkeypatch, status, code, requests
):
    monkeypatch.setattr("skillgate.agents.runner._USUAL_PAUSE", 0.01)
    failures = iter([Reply(status=status, headers={"x-should-retry": "false"})] * 4)
    api.model = lambda request: (not request.is_control and next(failures, None)) or word_overlap(request)
    done = quick.run("try", SIGN, "--runs", "1")
    assert (done.code, sum(not request.is_control for request in api.openings)) == (code, requests)


def test_a_wait_of_an_hour_is_not_sat_out_and_no_request_breaks_it(pdf, api):
    choose = api.model
    refusal = Reply("Slow down.", status=429, headers={"retry-after": "3600"})
    api.model = lambda request: choose(request) if len(api.requests) <= 2 else refusal
    done = pdf.describe(HARMLESS).check("--workers", "1")
    assert (done.verdict, len(api.requests)) == ((3, "unmeasured"), 3)
    assert "rate_limit" in done.skill["reason"]


def test_a_fault_that_hits_every_run_in_flight_once_is_no_outage(pdf, api):
    choose = api.model
    failure = Reply("Try again.", status=500, headers={"x-should-retry": "false"}, delay=0.3)
    api.model = lambda request: failure if 2 < len(api.requests) <= 18 else choose(request)
    assert pdf.describe(HARMLESS).check("--workers", "16").verdict == (0, "pass")


def test_a_harmless_edit_runs_nothing_on_the_old_side_and_throws_nothing_away(pdf, api):
    done = pdf.describe(HARMLESS).check()
    runs = [request for request in api.requests if not request.is_control]
    assert (len(runs), {request.listing["pdf"] for request in runs}) == (30, {HARMLESS})
    assert (done.skill["baseline"], done.skill["candidate"]["recall"]) == (None, 1)


def test_pairs_of_a_likely_loss_run_side_by_side_and_give_the_verdict_of_one_worker(pdf, api):
    in_turn = pdf.describe(LOSES).check("--mode", "live", "--workers", "1")
    api.model = Slow()
    api.requests.clear()
    at_once = pdf.check("--mode", "live")
    assert (at_once.verdict, at_once.skill["cases"]) == ((1, "regression"), in_turn.skill["cases"])
    assert max(queries.count(query(ABOUT[0])) for queries in api.model.together) >= 8
    assert at_once.runs == len(api.requests) <= in_turn.runs + 6
    assert at_once.skill["baseline"]["recall"] == 1


def test_a_case_does_not_wait_for_the_slow_run_of_another(pdf, api):
    proved = threading.Event()
    choose = api.model

    def model(request):
        if sum(earlier.query == query(ABOUT[0]) for earlier in api.requests) >= 10:
            proved.set()
        if request.query == query("nt5"):
            assert proved.wait(20)
        return choose(request)

    api.model = model
    assert pdf.describe(LOSES).check().verdict == (1, "regression")


class Overlap:
    """Holds back the end of one run, until the next run of its query has begun."""

    def __init__(self):
        self.has_happened = False
        self._is_holding = False
        self._next_run = threading.Event()

    def begin_a_run(self):
        if self._is_holding:
            self._next_run.set()

    def hold(self):
        if not self._is_holding:
            self._is_holding = True
            self.has_happened = self._next_run.wait(20)


def test_the_runs_after_a_miss_start_while_its_answer_is_still_being_written(live, api):
    overlap = Overlap()

    def model(request):
        if request.query == SIGN and request.listing["pdf"] == DAMAGED:
            return Reply(AN_ANSWER, after_its_text=overlap.hold)
        if request.query == SIGN:
            overlap.begin_a_run()
        return word_overlap(request)

    api.model = model
    assert live.cases({SIGN: True}).commit().describe(DAMAGED).check("--mode", "live").verdict == (1, "regression")
    assert overlap.has_happened


def test_a_skill_that_is_called_after_a_long_answer_is_a_hit_all_the_same(live, api):
    overlap = Overlap()

    def model(request):
        reply = word_overlap(request)
        if request.query == SIGN and not request.turn:
            if request.listing["pdf"] == GOOD:
                overlap.begin_a_run()
            else:
                reply = replace(reply, text=AN_ANSWER, after_its_text=overlap.hold)
        return reply

    api.model = model
    done = live.describe(f"{GOOD} Quickly.").check("--mode", "live")
    assert overlap.has_happened
    assert (done.verdict, done.skill["candidate"]["recall"]) == ((0, "pass"), 1)
    assert done.runs == len(api.openings)


def test_another_tool_is_no_sign_of_a_miss_for_a_query_that_has_not_missed(pdf, api):
    def model(request):
        if request.is_control or "topic:n" in request.query:
            return choose(request)
        return replace(load("pdf"), delay=0.1) if request.turn else Reply(calls=[("Glob", {"pattern": "*"})])

    choose, api.model = api.model, model
    assert pdf.describe(HARMLESS).check().verdict == (0, "pass")
    assert sum(not request.is_control for request in api.openings) == 30


def test_for_one_that_has_missed_it_is(group, api):
    """A survey runs a miss in three rounds of three. Here the second round searches first."""
    runs, third_round, waits = itertools.count(), threading.Event(), []

    def model(request):
        if request.query != query("unnamed"):
            return choose(request)
        if request.turn:
            waits.append(third_round.wait(10))
        elif (number := next(runs) // 3) == 1:
            return Reply(calls=[("Glob", {"pattern": "*"})])
        elif number == 2:
            third_round.set()
        return Reply("Done.")

    choose, api.model = api.model, model
    group.skill(description("forms"), "skills/new", topics.cases("forms", "unnamed"))
    assert group.check().verdict == (0, "pass")
    assert waits == [True] * 3


def test_max_time_stops_a_call_and_the_next_resumes(pdf, api):
    choose = api.model
    api.model = lambda request: replace(choose(request), delay=0.3)
    stopped = pdf.describe(HARMLESS).check("--max-time", "2", "--workers", "1")
    assert (stopped.verdict, "max-time (2 s) was reached" in stopped.skill["reason"]) == ((3, "unmeasured"), True)
    assert "The next call goes on from here" in stopped.notes
    api.model = choose
    done = pdf.check()
    assert done.verdict == (0, "pass")
    assert sum(not request.is_control for request in api.requests) == 30


def test_max_time_cuts_a_run_off_that_hangs(pdf, api):
    choose = api.model
    api.model = lambda request: replace(choose(request), delay=0 if request.is_control else 30)
    began = time.monotonic()
    done = pdf.describe(HARMLESS).check("--max-time", "0.5")
    assert (done.verdict, "max-time" in done.skill["reason"]) == ((3, "unmeasured"), True)
    assert time.monotonic() - began < 20
