"""How the real Claude Code's model thinks is part of who answered."""

import json

from tests.agents import direct
from tests.repo import RECORDING

MODEL = "claude-sonnet-4-6"


def set_up(home, **settings):
    home.write(".claude/settings.json", json.dumps({"model": MODEL, **settings}))


def digest(repo):
    with direct.started("claude", repo.variables) as runner:
        return runner.identify(()).settings


def test_a_change_makes_new_runs_and_the_same_settings_reuse_them(new, home):
    set_up(home)
    first = new.check()
    set_up(home, effortLevel="medium")
    changed = new.check()
    set_up(home, effortLevel="medium", theme="dark")
    again = new.record()
    assert [(done.verdict, done.runs) for done in (first, changed, again)] == [((0, "pass"), n) for n in (4, 4, 0)]
    # A recording holds the digest and no value.
    digests = [digest(new)]
    assert f'"settings": "{digests[0]}"' in new.read(RECORDING)
    assert "medium" not in new.read(RECORDING)
    for settings in ({"alwaysThinkingEnabled": False}, {"modelSettings": {MODEL: {"effortLevel": "medium"}}}):
        set_up(home, **settings)
        digests.append(digest(new))
    assert len(set(digests) - {""}) == 3


def test_a_variable_counts_wherever_it_is_set(new, home):
    # The first is what a session of Claude Code tells its commands. Neither changes how a run thinks.
    assert digest(new.using(CLAUDE_EFFORT="max", CLAUDE_CODE_EXTRA_BODY='{"user": "me"}')) == ""
    found = set()
    for place in (".claude/settings.json", ".claude.json"):
        home.write(place, json.dumps({"env": {"CLAUDE_CODE_EFFORT_LEVEL": "low"}}))
        found.add(digest(new))
        home.write(place, "{}")
    assert found == {digest(new.using(CLAUDE_CODE_EFFORT_LEVEL="low"))}
    found.add(digest(new.using(CLAUDE_CODE_EFFORT_LEVEL="high")))
    found.add(digest(new.using(MAX_THINKING_TOKENS="2000")))
    found.add(digest(new.using(CLAUDE_CODE_EXTRA_BODY='{"thinking": {"type": "disabled"}}')))
    assert len(found - {""}) == 4
