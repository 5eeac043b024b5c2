"""The one line that sums a result up."""

from collections import Counter
from typing import TYPE_CHECKING

from skillgate.reports.plain import count
from skillgate.reports.result import Result

if TYPE_CHECKING:
    from skillgate.judge.result import Verdict


def summary(result: Result) -> str:
    errors = sum(finding.severity == "error" for finding in result.findings)
    warnings = len(result.findings) - errors
    if result.skills is None:
        return f"{count(result.linted, 'skill')}, {count(errors, 'error')}, {count(warnings, 'warning')}"
    if result.estimate:
        from skillgate.reports.costs import of_estimate

        return f"dry run: {of_estimate(result.estimate)}"

    parts = of_verdicts(Counter(skill.verdict for skill in result.skills))
    if result.removed:
        cases = f" that had {count(sum(result.removed), 'case')}" if any(result.removed) else ""
        parts.append(f"removed {count(len(result.removed), 'skill')}{cases}")
    parts = parts or ["no skill changed"]
    if errors:
        parts.append(count(errors, "error"))
    if warnings:
        parts.append(count(warnings, "warning"))
    if result.spent and result.spent.runs:
        from skillgate.reports.costs import of_spent

        parts.append(of_spent(result.spent))
    return ", ".join(parts)


def of_verdicts(counts: "Counter[Verdict]") -> list[str]:
    """The worst first."""
    return [f"{counts[verdict]} {verdict}" for verdict in sorted(counts, key=lambda verdict: -verdict.weight)]
