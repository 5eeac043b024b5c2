"""Format 2. docs/formats.md describes it."""

from typing import Annotated, Literal, Self

import msgspec

from skillgate.agents.run import Chosen, Usage
from skillgate.judge.question import Comparison, Measured, Measurement, Purpose, Rule, Runs, Sides, TrialCase
from skillgate.judge.result import CaseEdit, CaseResult, Key, Status, Tally
from skillgate.recordings import format1
from skillgate.recordings.fields import AcceptanceJson, AgentJson, EntryJson, Json, KeyJson, Names, tally
from skillgate.recordings.recording import Ancestor, Beside, Track


class _UsageJson(Json, frozen=True):
    input_tokens: int
    output_tokens: int


class _TallyJson(Json, frozen=True):
    hits: int
    runs: int

    def read(self) -> Tally:
        return tally(self.hits, self.runs)


class _MeasuredJson(KeyJson, kw_only=True, frozen=True):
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


class _MeasurementJson(Json, kw_only=True, frozen=True):
    entry: EntryJson | None
    agent: AgentJson
    siblings: Names
    listing: str
    among: tuple[EntryJson, ...] = ()
    usage: _UsageJson
    cases: list[_MeasuredJson]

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
            usage=_UsageJson(*found.usage),
            cases=[_MeasuredJson.of(key, measured) for key, measured in found.cases.items()],
        )


class _CaseJson(KeyJson, kw_only=True, frozen=True):
    should_trigger: bool
    old_name: str = ""
    heirs: Names = ()
    alternatives: Names = ()
    edit: CaseEdit = CaseEdit.NONE
    earlier: _TallyJson | None = None
    old: tuple[Chosen, ...] = ()
    new: tuple[Chosen, ...] = ()
    pairs: tuple[tuple[Chosen, Chosen], ...] = ()

    def read(self, skill: str) -> TrialCase:
        name = self.owner or skill
        old_name = self.old_name or name
        return TrialCase(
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
    def of(cls, case: TrialCase, runs: Runs) -> Self:
        return cls.at(
            case.key,
            should_trigger=case.should_trigger,
            old_name="" if case.old_name == case.name else case.old_name,
            heirs=case.heirs,
            alternatives=case.alternatives,
            edit=case.edit,
            earlier=_TallyJson(*runs.earlier) if runs.earlier else None,
            old=runs.old,
            new=runs.new,
            pairs=runs.pairs,
        )


class _ChargeJson(KeyJson, kw_only=True, frozen=True):
    old: _TallyJson | None = None
    new: _TallyJson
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
            old=_TallyJson(*charge.baseline) if charge.baseline else None,
            new=_TallyJson(*charge.candidate),
            taken_by=charge.taken_by,
            stolen=charge.stolen,
            status=charge.status,
        )


class _SidesJson(Json, frozen=True):
    group: str
    siblings: Names
    old: str
    new: str
    changed: dict[str, str] = msgspec.field(default_factory=dict)


class _ComparisonJson(Json, kw_only=True, frozen=True):
    purpose: Literal["edit", "new", "moved", "best"]
    rule: str
    before: str
    decided: bool = False
    listings: _SidesJson
    agent: AgentJson
    usage: _UsageJson
    cases: list[_CaseJson]
    took: tuple[_ChargeJson, ...] = ()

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
            listings=_SidesJson(sides.group, sides.siblings, sides.old, sides.new, dict(sides.rivals)),
            agent=AgentJson.of(found.agent),
            usage=_UsageJson(*found.usage),
            cases=[_CaseJson.of(case, found.runs[case.key]) for case in found.cases],
            took=tuple(map(_ChargeJson.of, found.charges)),
        )


class _BesideJson(Json, frozen=True):
    whole: bool
    entries: list[str]


class _AncestorJson(Json, frozen=True):
    digest: str
    entry: EntryJson | None = None
    terms: str = ""

    def read(self) -> Ancestor:
        return Ancestor(self.entry.read() if self.entry else None, self.terms)


class TrackJson(Json, frozen=True):
    accepted: tuple[AcceptanceJson, ...] = ()
    paths: Names = ()
    current: _MeasurementJson | None = None
    beside: _BesideJson | None = None
    cleared: _MeasurementJson | None = None
    best: _MeasurementJson | None = None
    lineage: tuple[_AncestorJson, ...] = ()
    renamed: dict[str, str] = msgspec.field(default_factory=dict)
    silent: Names = ()
    comparisons: tuple[_ComparisonJson, ...] = ()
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
            current=_MeasurementJson.of(track.current),
            beside=_BesideJson(track.beside.is_whole, sorted(track.beside.entries)) if track.beside else None,
            cleared=_MeasurementJson.of(track.cleared),
            best=_MeasurementJson.of(track.best),
            lineage=tuple(
                _AncestorJson(digest, EntryJson(*entry) if entry else None, terms)
                for digest, (entry, terms) in track.lineage.items()
            ),
            comparisons=tuple(map(_ComparisonJson.of, track.comparisons)),
            renamed=dict(track.renamed),
            silent=track.silent,
            surveys=track.surveys,
        )
