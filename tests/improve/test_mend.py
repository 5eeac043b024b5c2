import json
import threading

import pytest

from fixtures.scripted_api import Reply
from tests import topics
from tests.benchmarks import mending
from tests.repo import FILL, GOOD, SIGN
from tests.topics import cases, query

OLD = "Handles forms, leases, stamps, and old scans. Works slowly."
# It drops leases, which has a case, and makes three harmless changes.
EDITED = "Handles forms, and old scans, and photos. Works fast."
MENDED = "Handles forms, leases, and old scans, and photos. Works fast."
FILE = "skills/pdf/SKILL.md"


@pytest.fixture
def refused(group):
    group.skill(OLD, cases=cases("forms", "leases", negatives=["bread"])).commit()
    return group.describe(EDITED)


def mend(repo, *args):
    return repo.run("mend", "--format", "json", *args)


def phrases(skill):
    return [(found["action"], found["text"], found["queries"]) for found in skill["phrases"]]


def test_it_says_what_it_wrote_and_the_next_check_passes_on_its_runs(quick):
    quick.describe("Fill forms quickly. Works offline.")
    assert quick.check().verdict == (1, "regression")
    done = quick.run("mend", "pdf", "--write")
    assert done.code == 0
    assert "Fill forms quickly.{+ Sign lease papers.+} Works offline." in done.out
    assert f'put back "Sign lease papers"\n    brings back "{SIGN}"' in done.out
    assert FILL not in done.out
    assert f"description: {GOOD} Works offline.\n" in quick.read(FILE)
    checked = quick.check()
    assert (checked.verdict, checked.runs) == ((0, "pass"), 0)


def test_it_puts_back_one_phrase_and_keeps_the_rest_of_the_edit(refused):
    before = refused.files()
    done = mend(refused, "skills/pdf")
    assert (done.code, done.skill["result"], done.skill["verdict"]) == (0, "mended", "pass")
    assert (done.skill["mended"], done.skill["written"]) == ({"description": MENDED}, False)
    assert phrases(done.skill) == [("put-back", "leases", [query("leases")])]
    assert refused.files() == before


def test_the_printed_commands_lead_from_the_refusal_to_a_replay_with_no_further_run(refused, api):
    [printed, _] = [note["command"] for note in refused.check().skill["notes"]]
    to_write = refused.follow(printed).out.splitlines()[-2]
    paid = len(api.requests)
    to_record = refused.follow(to_write).out.splitlines()[-2]
    assert refused.follow(to_record).code == 0
    assert len(api.requests) == paid
    assert refused.offline.check().verdict == (0, "pass")


def test_the_search_runs_only_the_lost_query_and_the_confirmation_is_fresh(refused, api):
    refused.check()
    api.requests.clear()
    done = mend(refused)
    search, confirmation = api.requests[: done.json["search_runs"]], api.requests[done.json["search_runs"] :]
    assert {request.query for request in search if not request.is_control} == {query("leases")}
    for requests in (search, confirmation):
        assert (query("leases"), MENDED) in {(request.query, request.listing.get("pdf")) for request in requests}
    assert {query("forms"), query("bread")} < {request.query for request in confirmation}


def test_the_gate_reuses_no_run_even_of_the_first_text_that_was_searched(refused, api):
    def runs_of_the_lost_query(requests):
        return sum((found.query, found.listing.get("pdf")) == (query("leases"), f"{OLD} Truly.") for found in requests)

    refused.describe(f"{OLD} Truly.").check("--mode", "live")
    with_no_search = runs_of_the_lost_query(api.requests)
    refused.describe(f"{OLD} Truly.".replace("leases, ", "")).commit()
    fresh = refused.clone().connect(api)
    fresh.check("--base", "HEAD~1")
    api.requests.clear()
    searched = mend(fresh, "--base", "HEAD~1").json["search_runs"]
    assert runs_of_the_lost_query(api.requests[searched:]) == with_no_search > 0


def test_a_text_that_was_only_lucky_in_the_search_is_not_written(refused, api):
    model = api.model

    def lucky(request):
        """Once the confirmation has begun, only the old text gets the query."""
        is_confirming = any(found.query == query("forms") and found.listing["pdf"] == MENDED for found in api.requests)
        is_deaf = is_confirming and request.query == query("leases") and request.listing["pdf"] != OLD
        return Reply("Done.") if is_deaf else model(request)

    api.model = lucky
    before = refused.configure("workers = 1").files()
    done = mend(refused, "--write")
    assert (done.code, done.skill["result"], done.skill["mended"]) == (1, "only-old-text", None)
    assert refused.files() == before


def test_it_takes_out_what_fires_on_a_negative_and_what_steals(refused):
    topics.add(refused, "skills/word", "memos")
    refused.describe(OLD).commit()
    refused.describe("Handles forms, leases, stamps, bread, photos, memos, and old scans. Works slowly.")
    done = refused.run("mend", "--write")
    assert f'take out "bread"\n    stops it firing on "{query("bread")}"' in done.out
    assert f'take out "memos"\n    gives word back "{query("memos")}"' in done.out
    assert "Handles forms, leases, stamps, photos, and old scans. Works slowly." in refused.read(FILE)


def test_a_sentence_comes_back_as_a_sentence(group):
    group.skill("Reads forms. Use for leases", cases=cases("leases")).commit().describe("Reads pivot tables")
    assert mend(group, "--write").code == 0
    assert "description: Reads pivot tables. Use for leases\n" in group.read(FILE)


def test_words_come_back_in_place_of_those_that_replaced_them(group):
    group.skill("Fills long leases by hand.", cases=cases("leases")).commit()
    group.describe("Fills long deeds by hand. Works fast.")
    assert 'put back "leases" in place of "deeds"' in group.run("mend").out
    skill = mend(group).skill
    assert skill["mended"] == {"description": "Fills long leases by hand. Works fast."}
    assert [(found["text"], found["replaces"]) for found in skill["phrases"]] == [("leases", "deeds")]


def test_two_phrases_that_help_only_together(refused, api):
    model = api.model
    api.model = lambda r: (
        Reply("Done.") if r.query == query("leases") and "stamps" not in r.listing["pdf"] else model(r)
    )
    assert [text for _, text, _ in phrases(mend(refused).skill)] == ["leases", "stamps"]


def test_only_the_old_text_passes(refused):
    before = refused.describe(OLD.replace("leases, ", "")).files()
    done = refused.run("mend", "pdf", "--write")
    assert (done.code, refused.files()) == (1, before)
    assert "Only the old text passes" in done.out
    assert '--accept "REASON"' in done.out
    assert "skillgate mend" not in done.out


@pytest.mark.parametrize(
    ("edit", "code", "result"),
    [
        (lambda repo: repo.describe(f"{OLD} Really."), 0, "not-refused"),
        (lambda repo: repo.describe(OLD), 0, "not-refused"),
        (lambda repo: repo.describe(EDITED, extra="disable-model-invocation: true\n"), 1, "not-wording"),
        (lambda repo: repo.describe("Cut #here"), 1, "not-wording"),
        (lambda repo: repo.offline, 3, "unmeasured"),
        (lambda repo: repo.configure('on-unmeasured = "warn"').offline, 3, "unmeasured"),
    ],
)
def test_where_there_is_nothing_to_search(refused, edit, code, result):
    done = mend(edit(refused), "pdf", "--write")
    assert (done.code, done.skill["result"], done.json["search_runs"]) == (code, result, 0)


def test_it_names_the_lint_error_that_stops_it(refused):
    refused.describe("Cut #here")
    [error] = [line for line in refused.run("check").out.splitlines() if "  error  " in line]
    assert refused.run("mend").out.splitlines()[0] == error
    assert mend(refused).rules == [rule for rule in refused.check().rules if rule[1] == "error"]


def test_a_recorded_refusal_is_unmeasured_where_no_agent_can_search(refused):
    refused.record()
    done = mend(refused.offline, "--write")
    assert (done.code, done.skill["verdict"], done.skill["mended"]) == (3, "regression", None)


def test_a_confirmation_that_cannot_be_measured_writes_nothing(refused, api):
    refused.configure('on-unmeasured = "warn"').check()
    model, before = api.model, refused.files()
    api.model = lambda request: Reply(status=401) if request.query == query("bread") else model(request)
    done = mend(refused, "--write")
    assert (done.code, done.skill["result"], refused.files()) == (3, "unmeasured", before)


def test_a_committed_edit_is_mended_against_a_base_or_against_its_recording(refused):
    refused.describe(OLD).recorded().describe(EDITED).commit()
    assert mend(refused, "--base", "HEAD~").skill["mended"] == {"description": MENDED}
    assert mend(refused, "pdf", "--write").skill["mended"] == {"description": MENDED}
    assert refused.check().verdict == (0, "pass")


def test_one_command_mends_several_skills_and_one_accepts_them(refused):
    refused.describe(OLD).skill("Handles memos, letters, and faxes.", "skills/word", cases("memos", "letters")).commit()
    refused.describe(EDITED).describe("Handles memos, and faxes. Is new.", "skills/word")
    *_, to_mend, _, to_accept, _ = lines = refused.run("check").out.splitlines()
    assert [line for line in lines if line.strip().startswith("skillgate ")] == [to_mend, to_accept]
    assert [skill["result"] for skill in refused.follow(to_mend, "--format", "json").json["skills"]] == ["mended"] * 2
    assert set(refused.follow(to_accept, "--format", "json").verdicts.values()) == {"accepted"}


def test_several_skills_are_searched_side_by_side(refused, api):
    refused.describe(OLD).skill("Handles memos, letters, and faxes.", "skills/word", cases("memos", "letters")).commit()
    refused.describe(EDITED).describe("Handles memos, and faxes. Is new.", "skills/word").check()
    api.requests.clear()
    searched = mend(refused).json["search_runs"]
    asked = [request.query for request in api.requests[:searched] if not request.is_control]
    assert set(asked[:6]) == {query("leases"), query("letters")}


def test_one_skills_search_does_not_wait_for_the_slow_run_of_another(refused, api):
    refused.describe(OLD).skill("Handles memos, letters, and faxes.", "skills/word", cases("memos", "letters")).commit()
    refused.describe(EDITED).describe("Handles memos, and faxes. Is new.", "skills/word").check()
    texts, has_gone_on, waits = set(), threading.Event(), []

    def model(request):
        if request.query == query("leases"):
            texts.add(request.listing["pdf"])
            if len(texts) > 1:
                has_gone_on.set()
        if request.query == query("letters") and not waits:
            waits.append(has_gone_on.wait(10))
        return choose(request)

    choose, api.model = api.model, model
    assert [skill["result"] for skill in mend(refused).json["skills"]] == ["mended"] * 2
    assert set(waits) == {True}


def test_an_agent_that_breaks_in_mid_search_gives_no_mend_and_leaves_no_miss_behind(refused, api):
    refused.check()
    api.requests.clear()
    choose = api.model
    api.model = lambda request: choose(request) if len(api.requests) == 1 else Reply("Done.")
    before = refused.files()
    done = mend(refused, "--write")
    assert (done.code, done.skill["result"], refused.files()) == (3, "unmeasured", before)
    api.model = choose
    assert mend(refused).skill["mended"] == {"description": MENDED}


def test_each_of_several_lost_queries_gets_its_own_phrase_back(group):
    lost = ["deeds", "leases", "stamps", "wills"]
    group.skill(f"Handles forms, {', '.join(lost)}, and scans.", cases=cases("forms", *lost)).commit()
    group.describe("Handles forms, and scans. Works fast.")
    assert phrases(mend(group).skill) == [("put-back", topic, [query(topic)]) for topic in lost]


def test_when_to_use_is_mended_alone_and_the_file_keeps_its_form(group):
    def written(hint):
        fields = f"description: 'Handles forms.'  # kept\nwhen_to_use: >-\n  {hint}\nlicense: MIT"
        text = f"---\nname: pdf\n{fields}\n---\nBody."
        return text.replace("\n", "\r\n")

    group.cases(cases("forms", "leases")).write(
        FILE, written("For stamps, leases,\n  and all of the old scans.")
    ).commit()
    group.write(FILE, written("For stamps,\n  and all of the new scans."))
    assert list(mend(group, "--write").skill["mended"]) == ["when_to_use"]
    assert group.read(FILE) == written("For stamps, leases,\n  and all of the new scans.")


def test_an_added_phrase_makes_room_where_the_description_is_at_its_limit(group):
    filler = "Is good. " * 110
    group.skill(f"{filler}Handles forms, leases.", cases=cases("forms", "leases")).commit()
    group.describe(f"{filler}Handles forms. Is new. Is best.")
    skill = mend(group).skill
    assert phrases(skill) == [("put-back", "leases", [query("leases")]), ("take-out", "Is best", [])]
    assert skill["mended"] == {"description": f"{filler}Handles forms, leases. Is new."}


def test_a_file_that_is_edited_during_the_search_is_left_alone(refused, api):
    model = api.model

    def editing(request):
        if request.listing.get("pdf") == MENDED:
            refused.describe("Rewritten meanwhile.")
        return model(request)

    api.model = editing
    done = refused.configure("workers = 1").run("mend", "--write")
    assert (done.code, "edited meanwhile" in done.err) == (2, True)
    assert "Rewritten meanwhile." in refused.read(FILE)


def test_a_dry_run_asks_no_model_and_counts_the_search_and_the_confirmation(refused, api):
    assert (mend(refused, "--dry-run").json["estimate"]["least_runs"] > 0, api.requests) == (True, [])
    refused.check()
    api.requests.clear()
    before = refused.files()
    estimate = mend(refused, "--dry-run", "--write").json["estimate"]
    assert (api.requests, refused.files()) == ([], before)
    assert estimate["least_runs"] / 2 <= mend(refused).runs <= estimate["expected_runs"] * 2


def test_an_estimate_of_several_steps_names_its_model_once(refused):
    refused.check()
    assert "no price is known for scripted." in mend(refused, "--dry-run").notes


@pytest.mark.parametrize("limit", [5, 12])
def test_max_runs_holds_for_the_search_and_the_confirmation_together(refused, api, limit):
    refused.check()
    api.requests.clear()
    before = refused.files()
    done = mend(refused, "--write", "--max-runs", limit)
    assert (done.code, refused.files()) == (3, before)
    assert len(api.requests) <= limit
    assert "--max-runs" in json.dumps(done.skill)


def test_a_search_that_cannot_end_within_the_limit_is_not_begun(refused):
    refused.check()
    done = mend(refused, "--max-runs", "5")
    assert (done.code, done.runs) == (3, 0)


def test_an_edit_that_cannot_be_measured_is_called_so_once(refused):
    done = refused.offline.run("mend")
    assert (done.code, done.out.splitlines()[0].count("unmeasured")) == (3, 1)


def test_max_cost_stops_it(refused, api):
    refused.check("--model", "claude-sonnet-4-6")
    done = mend(refused, "--model", "claude-sonnet-4-6", "--max-cost", "0.001")
    assert (done.code, "max-cost" in done.skill["explanation"], done.runs < 6) == (3, True, True)


# `make noise` takes every row. These are each kind of loss once, with the noisier model.
NOISY = ["GPT: ... to 0.4", "GPT: Three fall to 0.03", "GPT: One quiet negative starts firing"]


@pytest.mark.parametrize("title", NOISY)
def test_with_a_noisy_model_it_finds_the_phrase_nine_times_in_ten(title):
    number = [f"{row.profile.name}: {row.title}" for row in mending.ROWS].index(title)
    found, _ = mending.simulate(number, trials=150)
    assert found >= mending.LEAST_FOUND
