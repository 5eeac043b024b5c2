"""Writing recordings: the current measurement, and the baselines that a later replay will ask for."""

import contextlib
import os
from collections.abc import Iterator
from functools import cached_property

from skillgate.catalog.catalog import Catalog
from skillgate.errors import SkillgateError, Unmeasured
from skillgate.evals.evalsets import EvalSet
from skillgate.gate import fixed, pairs
from skillgate.gate.advice import ACCEPT, record_command
from skillgate.gate.changes import Changes
from skillgate.gate.hearing import Hearing
from skillgate.gate.pairs import Baseline, Pair
from skillgate.gate.renames import renames
from skillgate.gate.request import Request
from skillgate.gate.result import Judgement, Note, Verdict
from skillgate.gate.stored import fails
from skillgate.gate.trial import Trial
from skillgate.gate.verdict import is_under
from skillgate.measure import store
from skillgate.measure.measurement import Measurement, Question, digest
from skillgate.measure.recording import Acceptance, Track, Zero, path_of
from skillgate.repo import files
from skillgate.skills.names import RECORDINGS
from skillgate.skills.skill import Entry, Skill
from skillgate.skills.triggers import Triggers

_EARLIER = "its earlier recording"


class Recorder:
    def __init__(self, changes: Changes, request: Request) -> None:
        self._changes = changes
        self._request = request
        self._root = request.save_to or changes.comparison.repository.root
        self.written: list[str] = []

    @cached_property
    def _bases(self) -> dict[str, tuple[Catalog, dict[str, str]]]:
        """The other commits that this work may be checked against, by name, each with its renames."""
        comparison = self._changes.comparison
        repository = comparison.repository
        head = repository.commit(self._request.head) if self._request.head else repository.head
        if not head:
            return {}
        commits = {repository.merge_base(tip, head): name for name, tip in repository.default_branches().items()}
        commits |= {} if self._request.head else {head: "HEAD"}
        catalogs = {
            name: Catalog(repository.tree(commit), self._changes.baseline_settings)
            for commit, name in commits.items()
            if commit and commit != comparison.base
        }
        return {name: (catalog, renames(catalog, self._changes.after)) for name, catalog in catalogs.items()}

    def _versions(self, hearing: Hearing) -> Iterator[tuple[str, Skill | None, EvalSet]]:
        for name, (catalog, moved) in self._bases.items():
            folder = moved.get(hearing.change.after.folder, hearing.change.after.folder)
            yield (
                (name, catalog.skill(folder), catalog.eval_set(folder))
                if folder in catalog.files
                else (name, None, EvalSet())
            )

    def record(self, hearing: Hearing) -> list[Note]:
        if hearing.invalid:
            return []
        notes: list[Note] = []
        old = hearing.stored.recording
        recording = dict(old)
        runner, trial, pair = hearing.runner, hearing.trial, hearing.pair
        judged = hearing.measured and hearing.measured.verdict not in (
            Verdict.ZERO_BASELINE,
            Verdict.UNMEASURED,
        )
        if trial and pair and judged and (not hearing.held or hearing.completes or trial.is_live(pair)):
            recording[runner] = self._track(hearing, trial, pair, notes)
        for name in {*hearing.accepted, *([runner] if recording.get(runner) != old.get(runner) else [])}:
            track = recording.get(name, Track())
            recording[name] = track._replace(accepted=self._acceptances(hearing, name, track))
        misplaced = hearing.change.misplaced
        is_due = recording != old or misplaced or (self._request.save_to and judged and pair)
        if recording and is_due:
            self._write(hearing.change.after.folder, store.dump(hearing.change.after.folder, recording))
            for path in misplaced:
                self._remove(path)
        return notes

    def _track(self, hearing: Hearing, trial: Trial, first: Pair, notes: list[Note]) -> Track:
        wanted = {"": first.baseline}
        for name, skill, evals in self._versions(hearing):
            entry = skill.listed if skill else None
            if entry != trial.entry:
                wanted[name] = Baseline(entry, fixed.fix(evals.cases, hearing.change.evals.cases))
        debt = self._debt(hearing)
        if debt and not hearing.held:
            wanted[_EARLIER] = hearing.owed_baseline(debt)
        compared = self._compare(hearing, trial, wanted, notes) or {"": first}
        current = trial.after or first.after
        asked = {
            q: label
            for pair in reversed(compared.values())
            for q, label in fixed.questions(pair.baseline.cases).items()
        }
        baselines = _baselines(list(compared.values()))
        zeros = {_zero(pair) for pair in compared.values() if pair.baseline_is_zero}
        old = hearing.stored.own
        reference = debt or compared.get("", first).before
        same_context = hearing.current and hearing.current.context == current.context
        stays = hearing.held and not debt and same_context and self._request.reuses
        if stays:
            reference = old.baseline
            baselines = {found.entry: found for found in old.measurements[1:]} | baselines
            zeros |= set(old.zeros)
        if reference and any(zero.entry == digest(reference.entry) for zero in zeros):
            reference = None
        track = Track(
            current.restricted(asked | current.probes),
            baselines.get(reference.entry, reference) if reference else None,
            zeros=tuple(sorted(zeros)),
            accepted=old.accepted,
            paths=hearing.change.after.paths,
        )
        if stays and fails(track):
            # A case added later may tell against the branch, but does not reopen the edit that was cleared.
            track = track._replace(baseline=reference)
        others = [found for found in baselines.values() if found is not track.baseline]
        return track._replace(others=tuple(sorted(others, key=lambda found: digest(found.entry))))

    def _debt(self, hearing: Hearing) -> Measurement | None:
        """A stale or failing recording stays the reference, so that recording cannot launder damage."""
        if hearing.held or not hearing.change.before:
            return hearing.debt if hearing.held else None
        owed = hearing.stored.committed_debt(hearing.change.before.listed)
        return owed if owed and owed.entry != hearing.change.after.listed else None

    def _compare(
        self, hearing: Hearing, trial: Trial, wanted: dict[str, Baseline], notes: list[Note]
    ) -> dict[str, Pair]:
        compared: dict[str, Pair] = {}
        # A later baseline can move the candidate to today's context, which the earlier ones must then meet.
        for final in (False, True) if len(wanted) > 1 else (True,):
            for name, baseline in wanted.items():
                standard = hearing.standard(hearing.runner, baseline.entry)
                try:
                    pair = trial.compare(baseline, standard)
                except Unmeasured as error:
                    notes += [Note(f"A replay against {name} will be unmeasured: {error}.")] * final
                    continue
                if pair and final:
                    compared[name] = pair
                    judgement = pair.judge(standard)
                    if name and judgement.verdict is Verdict.REGRESSION and baseline.entry != wanted[""].entry:
                        notes.append(_also_failing(hearing, name, judgement))
        return compared

    def _acceptances(self, hearing: Hearing, runner: str, track: Track) -> tuple[Acceptance, ...]:
        skills = [hearing.change.before, *(skill for _, skill, _ in self._versions(hearing))]
        if runner == "triggers":
            against = {digest(skill.triggers if skill else Triggers()) for skill in skills}
        else:
            entries = [skill.listed if skill else None for skill in skills]
            # A hidden skill is not measured, so its last measurement is one of its baselines.
            earlier = track.measurements if hearing.visibility else track.measurements[1:]
            against = {digest(entry) for entry in entries + [found.entry for found in earlier]}
            against |= {digest(None)} if any(zero.entry in against for zero in track.zeros) else set()
        candidate = hearing.measured.candidate if hearing.measured else None
        floor = self._changes.after.settings.min_recall
        still_low = not candidate or candidate.recall is None or is_under(candidate, floor)
        after = hearing.change.after
        kept = [
            given
            for given in track.accepted
            if (bool(after.disabled or after.paths) if given.hidden else against & set(given.against))
            or (given.under_min_recall and still_low)
        ]
        return (
            *kept,
            *(given._replace(against=tuple(sorted(against))) for given in hearing.accepted.get(runner, ())),
        )

    def remove_orphans(self, hearings: list[Hearing]) -> None:
        # A renamed skill with a lint error has not had its recording moved yet.
        wanted = {path for hearing in hearings for path in hearing.change.recordings}
        shelf = self._changes.shelves[self._changes.after]
        for path in shelf.orphans:
            # An unreadable one may be a renamed skill's.
            if path not in wanted and shelf.read(path) is not None:
                self._remove(path)

    def _write(self, folder: str, content: bytes) -> None:
        files.write(files.inside(self._root, path_of(folder)), content)
        self.written.append(path_of(folder))

    def _remove(self, path: str) -> None:
        # The folder is resolved, not the file: removing a link must not remove what it leads to.
        place = os.path.join(files.inside(self._root, RECORDINGS), path.partition("/")[2])
        try:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(place)
                self.written.append(path)
        except OSError as error:
            raise SkillgateError(f"cannot remove {path}: {error.strerror}") from error


def _also_failing(hearing: Hearing, base: str, judgement: Judgement) -> Note:
    text = f"Against {base} this is a regression: {judgement.reason}."
    if not judgement.acceptable:
        return Note(text)
    when, against = ("once this is committed", "") if base == _EARLIER else ("now", base)
    return Note(f"{text} If it is meant, accept it {when}:", record_command(hearing, ACCEPT, against=against))


def _baselines(compared: list[Pair]) -> dict[Entry | None, Measurement]:
    """Each baseline's measurement, cut down to the questions that were put to it."""
    whole: dict[Entry | None, Measurement] = {}
    asked: dict[Entry | None, dict[Question, bool]] = {}
    for pair in compared:
        if pair.before:
            entry = pair.before.entry
            own = fixed.questions(pair.baseline.cases) if entry else {}
            asked[entry] = own | dict.fromkeys(pairs.suspects(pair.after), True) | asked.get(entry, {})
            if entry not in whole or whole[entry].lacks(asked[entry]):
                whole[entry] = pair.before
    return {entry: found.restricted(asked[entry]) for entry, found in whole.items()}


def _zero(pair: Pair) -> Zero:
    positives = sorted(case.query for case, _ in pair.baseline.cases if case.should_trigger)
    return Zero(digest(pair.baseline.entry), tuple(positives))
