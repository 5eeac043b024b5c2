"""The comment on a pull request. Each job has a share in it, and its first line holds them all for the next job."""

import base64
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

from skillgate.judge.result import Verdict
from skillgate.lint.checks import ERROR
from skillgate.measure.cost import Amount
from skillgate.reports import costs, layout, markdown
from skillgate.reports.plain import count
from skillgate.reports.result import Note, Result

MARK = "<!-- skillgate "
# GitHub takes 65,536 characters. At worst, the first line needs half as much again as what is shown.
_MOST_BYTES = 24_000
# For what stands between the items.
_BYTES_AROUND_AN_ITEM = 60
_BLOCKS = markdown.Blocks(most_rows=10, most_characters=300)

# The items' places, from the top.
_PREFACE, _REFUSED, _ACCEPTED, _UNMEASURED, _NOTABLE, _FOLDED = range(6)


class Sender(NamedTuple):
    """The job that has a share."""

    # The same for every shard of it.
    job: str
    # Its place in a matrix.
    cell: str
    shard: tuple[int, int]
    # What tells a reader whose verdict it is.
    label: str
    commit: str


class Share(NamedTuple):
    sender: Sender
    # Each with its place.
    items: tuple[tuple[int, str], ...]
    # For the heading.
    verdicts: Mapping[Verdict, int] = {}
    errors: int = 0
    removed: int = 0
    spent: Amount = Amount()
    # The items that there was no room for.
    left_out: int = 0


def share_of(result: Result, sender: Sender) -> Share | None:
    """What the job adds to the comment. None if it has nothing to tell a reviewer."""
    skills = result.skills or ()
    errors = [finding for finding in result.findings if finding.severity == ERROR]
    is_of_skills = result.removed or any(skill.is_touched for skill in skills) or (errors and not skills)
    shown = layout.skills_to_read(result, with_own_ways_out=True)
    has_news = shown or errors or result.removed or any(skill.verdict is Verdict.NO_EVALS for skill in skills)
    if not is_of_skills or not has_news:
        return None

    items = [_item(_PREFACE, _BLOCKS.of_notes(result.preface))]
    for skill in shown:
        if skill.ways_back:
            place = _ACCEPTED
        elif skill.verdict is Verdict.UNMEASURED:
            place = _UNMEASURED
        elif skill.exit_code:
            place = _REFUSED
        else:
            place = _FOLDED
        heading, *blocks = _BLOCKS.of_skill(skill._replace(notes=[*skill.notes, *skill.ways_back]))
        items.append(_item(place, [_with_label(heading, sender), *blocks]))

    loosened = [finding for finding in result.findings if finding.rule == "settings-loosened"]
    warnings = [finding for finding in result.findings if finding.severity != ERROR and finding not in loosened]
    for place, findings in ((_REFUSED, errors), (_NOTABLE, loosened), (_FOLDED, warnings)):
        items.append(_item(place, _BLOCKS.of_findings(findings)))
    for note in layout.folded_notes(result.notes):
        items.append(_item(_NOTABLE if result.exit_code else _FOLDED, _BLOCKS.of_notes([note])))

    return Share(
        sender=sender,
        items=tuple(item for item in items if item[1]),
        verdicts=dict(
            Counter(skill.verdict for skill in skills if skill.verdict is not Verdict.UNCHANGED or skill.notes)
        ),
        errors=len(errors),
        removed=len(result.removed),
        spent=result.spent or Amount(),
    )


def share_of_error(message: str, sender: Sender) -> Share:
    blocks = [_with_label("### Nothing was checked", sender), *_BLOCKS.of_notes([Note(message)])]
    return Share(sender, (_item(_REFUSED, blocks),), errors=1)


def _item(place: int, blocks: Iterable[str]) -> tuple[int, str]:
    return place, "\n\n".join(blocks)


def _with_label(heading: str, sender: Sender) -> str:
    return f"{heading} ({markdown.text(sender.label)})" if sender.label else heading


def updated(body: str, sender: Sender, share: Share | None) -> str:
    """The comment with this share in the place of the job's last one. Both bodies are empty while there is none."""
    shares = _shares_in(body)
    others = [other for other in shares if not _gives_way(other.sender, sender)]
    if not share and others == shares:
        return body
    # In an order of their own, so that each job comes to the same text.
    shares = _fitted(sorted(filter(None, [*others, share]), key=lambda one: one.sender))
    hidden = base64.b64encode(zlib.compress(msgspec.json.encode(shares))).decode()
    return "\n\n".join([f"{MARK}{hidden} -->", *_blocks(shares, sender.commit)])


def _shares_in(body: str) -> list[Share]:
    """The shares that the first line holds. Empty if someone has edited it."""
    hidden = re.match(rf"{MARK}(\S*)", body)
    try:
        return msgspec.json.decode(zlib.decompress(base64.b64decode(hidden[1] if hidden else "")), type=list[Share])
    except (ValueError, zlib.error, msgspec.DecodeError):
        return []


def _gives_way(earlier: Sender, sender: Sender) -> bool:
    """Whether an earlier share goes. Once a job is split in another way, its old shards will not report again."""
    is_its_own = (earlier.cell, earlier.shard) == (sender.cell, sender.shard)
    return earlier.job == sender.job and (is_its_own or earlier.shard[1] != sender.shard[1])


def _fitted(shares: Sequence[Share]) -> list[Share]:
    """The shares, cut to what a comment holds. The items at the top get their room first, whichever job's they are."""
    room = _MOST_BYTES
    kept: list[list[tuple[int, str]]] = [[] for _ in shares]
    every = [(item, number) for number, share in enumerate(shares) for item in share.items]
    for item, number in sorted(every, key=lambda found: found[0][0]):
        size = len(item[1].encode()) + _BYTES_AROUND_AN_ITEM
        if size <= room:
            room -= size
            kept[number].append(item)
    return [
        share._replace(items=tuple(items), left_out=share.left_out + len(share.items) - len(items))
        for share, items in zip(shares, kept, strict=True)
    ]


def _blocks(shares: Sequence[Share], commit: str) -> Iterator[str]:
    yield f"## skillgate: {_headline(shares)}"
    texts: dict[int, list[str]] = {place: [] for place in range(_FOLDED + 1)}
    for share in shares:
        # Its job may still be running, and its refusal must not vanish meanwhile.
        as_of = f"\n\n*As of the earlier commit {share.sender.commit[:7]}.*" if share.sender.commit != commit else ""
        for place, text in share.items:
            texts[place].append(text + as_of)
    for place in range(_FOLDED):
        yield from dict.fromkeys(texts[place])
    if texts[_FOLDED]:
        yield markdown.folded("Passes and notes", "\n\n".join(dict.fromkeys(texts[_FOLDED])))
    if left_out := sum(share.left_out for share in shares):
        yield f"There is no room here for {count(left_out, 'more result')}. The job's summary has them."

    spent = Amount()
    for share in shares:
        if share.sender.commit == commit:
            spent = spent.plus(share.spent)
    yield f"Cost of checking {commit[:7]}: {costs.of_spent(spent)}."


def _headline(shares: Sequence[Share]) -> str:
    parts = layout.of_verdicts(sum((Counter(share.verdicts) for share in shares), Counter[Verdict]()))
    # Every runner's job reports the same ones.
    if removed := max((share.removed for share in shares), default=0):
        parts.append(f"removed {count(removed, 'skill')}")
    if errors := sum(share.errors for share in shares):
        parts.append(count(errors, "error"))
    return ", ".join(parts) or "nothing that affects triggering is changed any more"
