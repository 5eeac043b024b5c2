"""Format 2. docs/recordings.md describes it."""

from typing import Annotated, Literal, Self

import msgspec

from skillgate.agents.run import Chosen, Usage
from skillgate.judge.question import Case, Comparison, Measured, Measurement, Purpose, Rule, Runs, Sides
from skillgate.judge.result import CaseResult, Edit, Key, Status, Tally
from skillgate.recordings import format1
from skillgate.recordings.fields import AcceptanceJson, AgentJson, EntryJson, Json, KeyJson, Names, tally
from skillgate.recordings.recording import Ancestor, Beside, Track


class _Usage(Json, frozen=True):
    input_tokens: int
    output_tokens: int


class _Tally(Json, frozen=True):
    hits: int
    runs: int

    def read(self) -> Tally:
        return tally(self.hits, self.runs)


class _Measured(KeyJson, kw_only=True, frozen=True):
    should_trigger: bool
    required: bool = False
    alternatives: Names = ()
    hits: int
    runs: int
    taken_by: Names = ()
    went_to: dict[str, Annotated[int, msgspec.Meta(ge=1)]] = msgspec.field(default_factory=dict)

    def read(self) -> Measured:
        found = tally(self.hits, self.runs)
        allowed = sum(self.went_to.get(name, 0) for name in self.alternatives)
        if allowed > self.hits or sum(self.went_to.values()) - allowed > self.runs - self.hits:
            raise ValueError(f"{found} hits are impossible if {sum(self.went_to.values())} runs went to others")
        return Measured(self.should_trigger, found, self.taken_by, self.went_to, self.required, self.alternatives)

    @classmethod
    def of(cls, key: Key, found: Measured) -> Self:
        return cls.at(
            key,
            should_trigger=found.should_trigger,
            required=found.is_required,
            alternatives=found.alternatives,
            taken_by=found.taken_by,
            went_to=dict(found.went_to),
            **found.tally._asdict(),
        )


class _Measurement(Json, kw_only=True, frozen=True):
    entry: EntryJson | None
    agent: AgentJson
    siblings: Names
    listing: str
    among: tuple[EntryJson, ...] = ()
    usage: _Usage
    cases: list[_Measured]

    def read(self) -> Measurement:
        return Measurement(
            entry=self.entry.read() if self.entry else None,
            agent=self.agent.read(),
            siblings=self.siblings,
            listing=self.listing,
            cases={case.key: case.read() for case in self.cases},
            usage=Usage(self.usage.input_tokens, self.usage.output_tokens),
            among=tuple(entry.read() for entry in self.among),
        )

    @classmethod
    def of(cls, found: Measurement | None) -> Self | None:
        if not found:
            return None
        return cls(
            entry=EntryJson(*found.entry) if found.entry else None,
            agent=AgentJson.of(found.agent),
            siblings=found.siblings,
            listing=found.listing,
            among=tuple(EntryJson(*entry) for entry in found.among),
            usage=_Usage(*found.usage),
            cases=[_Measured.of(key, measured) for key, measured in found.cases.items()],
        )


class _Case(KeyJson, kw_only=True, frozen=True):
    should_trigger: bool
    old_name: str = ""
    heirs: Names = ()
    alternatives: Names = ()
    edit: Edit = Edit.NONE
    earlier: _Tally | None = None
    old: tuple[Chosen, ...] = ()
    new: tuple[Chosen, ...] = ()
    pairs: tuple[tuple[Chosen, Chosen], ...] = ()

    def read(self, skill: str) -> Case:
        name = self.owner or skill
        old_name = self.old_name or name
        return Case(
            self.key.prompt,
            self.should_trigger,
            old_name,
            name,
            bool(self.owner),
            self.heirs,
            self.edit,
            self.alternatives,
        )

    @property
    def runs(self) -> Runs:
        return Runs(self.earlier.read() if self.earlier else None, self.old, self.new, self.pairs)

    @classmethod
    def of(cls, case: Case, runs: Runs) -> Self:
        return cls.at(
            case.key,
            should_trigger=case.should_trigger,
            old_name="" if case.old_name == case.name else case.old_name,
            heirs=case.heirs,
            alternatives=case.alternatives,
            edit=case.edit,
            earlier=_Tally(*runs.earlier) if runs.earlier else None,
            old=runs.old,
            new=runs.new,
            pairs=runs.pairs,
        )


class _Charge(KeyJson, kw_only=True, frozen=True):
    old: _Tally | None = None
    new: _Tally
    taken_by: Names
    stolen: int
    status: Status

    def read(self) -> CaseResult:
        return CaseResult(
            self.key.prompt,
            should_trigger=True,
            baseline=self.old.read() if self.old else None,
            candidate=self.new.read(),
            taken_by=self.taken_by,
            owner=self.owner,
            stolen=self.stolen,
            status=self.status,
        )

    @classmethod
    def of(cls, charge: CaseResult) -> Self:
        assert charge.candidate
        return cls.at(
            charge.key,
            old=_Tally(*charge.baseline) if charge.baseline else None,
            new=_Tally(*charge.candidate),
            taken_by=charge.taken_by,
            stolen=charge.stolen,
            status=charge.status,
        )


class _Listings(Json, frozen=True):
    group: str
    siblings: Names
    old: str
    new: str
    changed: dict[str, str] = msgspec.field(default_factory=dict)


class _Comparison(Json, kw_only=True, frozen=True):
    purpose: Literal["edit", "new", "moved", "best"]
    rule: str
    before: str
    decided: bool = False
    listings: _Listings
    agent: AgentJson
    usage: _Usage
    cases: list[_Case]
    took: tuple[_Charge, ...] = ()

    def read(self, skill: str) -> Comparison:
        if self.rule not in tuple(Rule):
            raise ValueError(f"there is no sampling rule {self.rule[:30]!r}, unless in a newer skillgate")
        return Comparison(
            purpose=Purpose(self.purpose),
            before=self.before,
            sides=Sides(*msgspec.structs.astuple(self.listings)),
            cases=tuple(case.read(skill) for case in self.cases),
            agent=self.agent.read(),
            runs={case.key: case.runs for case in self.cases},
            rule=Rule(self.rule),
            usage=Usage(self.usage.input_tokens, self.usage.output_tokens),
            charges=tuple(charge.read() for charge in self.took),
            decided=self.decided,
        )

    @classmethod
    def of(cls, found: Comparison) -> Self:
        sides = found.sides
        return cls(
            purpose=found.purpose.value,  # type: ignore[arg-type]
            rule=found.rule.value,
            before=found.before,
            decided=found.decided,
            listings=_Listings(sides.group, sides.siblings, sides.old, sides.new, dict(sides.rivals)),
            agent=AgentJson.of(found.agent),
            usage=_Usage(*found.usage),
            cases=[_Case.of(case, found.runs[case.key]) for case in found.cases],
            took=tuple(map(_Charge.of, found.charges)),
        )


class _Beside(Json, frozen=True):
    whole: bool
    entries: list[str]


class _Ancestor(Json, frozen=True):
    digest: str
    entry: EntryJson | None = None
    terms: str = ""

    def read(self) -> Ancestor:
        return Ancestor(self.entry.read() if self.entry else None, self.terms)


class TrackJson(Json, frozen=True):
    accepted: tuple[AcceptanceJson, ...] = ()
    paths: Names = ()
    current: _Measurement | None = None
    beside: _Beside | None = None
    cleared: _Measurement | None = None
    best: _Measurement | None = None
    lineage: tuple[_Ancestor, ...] = ()
    renamed: dict[str, str] = msgspec.field(default_factory=dict)
    silent: Names = ()
    comparisons: tuple[_Comparison, ...] = ()
    surveys: format1.Surveys | None = None

    def read(self) -> Track:
        name = self.current.entry.name if self.current and self.current.entry else ""
        return Track(
            current=self.current.read() if self.current else None,
            cleared=self.cleared.read() if self.cleared else None,
            best=self.best.read() if self.best else None,
            comparisons=tuple(comparison.read(name) for comparison in self.comparisons),
            accepted=tuple(given.read() for given in self.accepted),
            paths=self.paths,
            beside=Beside(frozenset(self.beside.entries), self.beside.whole) if self.beside else None,
            lineage={found.digest: found.read() for found in self.lineage},
            renamed=self.renamed,
            silent=self.silent,
            surveys=self.surveys,
        )

    @classmethod
    def of(cls, track: Track) -> Self:
        return cls(
            accepted=tuple(map(AcceptanceJson.of, track.accepted)),
            paths=track.paths,
            current=_Measurement.of(track.current),
            beside=_Beside(track.beside.is_whole, sorted(track.beside.entries)) if track.beside else None,
            cleared=_Measurement.of(track.cleared),
            best=_Measurement.of(track.best),
            lineage=tuple(
                _Ancestor(digest, EntryJson(*entry) if entry else None, terms)
                for digest, (entry, terms) in track.lineage.items()
            ),
            comparisons=tuple(map(_Comparison.of, track.comparisons)),
            renamed=dict(track.renamed),
            silent=track.silent,
            surveys=track.surveys,
        )
