"""The best entry: the mark that every edit is also held to, so that small losses cannot add up unseen."""

from collections.abc import Iterable

from skillgate.judge.question import Measured, Measurement
from skillgate.judge.result import CaseResult, Key, Status


def _rate(measured: Measured) -> float:
    return measured.tally.good(measured.should_trigger).rate


def good_cases(mark: Measurement) -> dict[Key, Measured]:
    """Only what the best entry did well can be lost."""
    return {key: measured for key, measured in mark.cases.items() if not key.owner and _rate(measured) > 0.5}


def after_passing(mark: Measurement | None, new: Measurement, compared: Iterable[CaseResult]) -> Measurement:
    """The mark once `new` has passed. `compared` is what its comparison with the mark showed.

    An entry that only equals the mark does not replace it: on so few runs, a slightly worse one often would.
    """
    if not mark or mark.entry == new.entry:
        return new
    # A case that is gone, or that the best entry no longer gets either, would cost runs for ever.
    given_up = {
        case.key
        for case in compared
        if case.status is Status.HANDED_OVER or (case.baseline and case.baseline.good(case.should_trigger).hits == 0)
    }
    kept = {}
    for key, measured in good_cases(mark).items():
        is_still_a_case = key in new.cases and new.cases[key].should_trigger == measured.should_trigger
        if is_still_a_case and key not in given_up:
            kept[key] = measured

    is_no_worse = all(_rate(new.cases[key]) >= _rate(measured) for key, measured in kept.items())
    gains_a_case = any(key not in kept and _rate(measured) == 1 for key, measured in good_cases(new).items())
    if not kept or (is_no_worse and gains_a_case):
        return new
    return mark._replace(cases=kept)
