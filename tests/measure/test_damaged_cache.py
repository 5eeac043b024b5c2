"""Whatever has happened to the cache, it is only a miss."""

import os
import random
import re
import sys

import pytest

from skillgate.measure.cache import Cache
from tests.caps import capped
from tests.repo import HARMLESS

DAMAGES = {
    "nesting": lambda content: b"[" * 200_000,
    "other names": lambda content: content.replace(b'"pdf"', b'"pdg"').replace(b'"scripted', b'"other'),
    "other types": lambda content: content.replace(b'"pdf"', b"{}").replace(b"null", b'"nan"'),
    "huge numbers": lambda content: re.sub(rb"(?<=\[)\d+(?=, \d)", b"1e999", content),
    "bad bytes": lambda content: content.replace(b'"', b'"\xff'),
}


def cache_files(repo):
    return list((repo.path / ".git/skillgate/cache").iterdir())


@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_lines_change_no_verdict(quick, damage):
    quick.describe(HARMLESS).check()
    for file in cache_files(quick):
        file.write_bytes(DAMAGES[damage](file.read_bytes()))
    done = quick.check()
    assert (done.verdict, done.runs > 0, quick.check().runs) == ((0, "pass"), True, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs pipes and links")
@pytest.mark.parametrize("kind", ["folder", "pipe", "link", "unreadable"])
def test_what_stands_in_a_files_place_is_replaced(tmp_path, kind):
    outside = tmp_path / "outside"
    outside.write_text("kept")
    place = tmp_path / "key.jsonl"
    if kind == "folder":
        (place / "inner").mkdir(parents=True)
    elif kind == "pipe":
        os.mkfifo(place)
    elif kind == "link":
        place.symlink_to(outside)
    else:
        place.touch(0)
    cache = Cache(str(tmp_path), pytest.fail)
    assert cache.read("key") == {}
    cache.add("key", "slot", "value")
    assert (cache.read("key"), outside.read_text()) == ({"slot": "value"}, "kept")


def test_a_damaged_file_gives_only_what_was_put_in(tmp_path):
    generator = random.Random(1)
    cache = Cache(str(tmp_path), pytest.fail)
    values = {"model": "sonnet", "rates": [3, [10, 2, 0.5]], "runs": [[["pdf"], [1, 2]]], "draft": "a\n\ud800], b"}
    for slot, value in values.items():
        cache.add("key", slot, value)
    assert cache.read("key") == values
    whole = (tmp_path / "key.jsonl").read_bytes()
    (tmp_path / "other.jsonl").write_bytes(whole)
    assert cache.read("other") == {}
    with capped():
        for _ in range(500):
            start = generator.randrange(len(whole))
            junk = generator.choice([b"", b"9", b"[", b"\n", b'"', b"\xff"]) * generator.choice([1, 5000])
            (tmp_path / "key.jsonl").write_bytes(whole[:start] + junk + whole[start + generator.randrange(3) :])
            found = cache.read("key")
            assert len(found) >= len(values) - 2
            assert found == {slot: values[slot] for slot in found}
