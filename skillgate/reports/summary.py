"""The one line that sums a result up."""

from collections import Counter
from collections.abc import Sequence

from skillgate.reports.plain import count
from skillgate.reports.result import Result, SkillResult


def summary(result: Result) -> str:
    errors = sum(finding.severity == "error" for finding in result.findings)
    warnings = len(result.findings) - errors
    if result.skills is None:
        return f"{count(result.linted, 'skill')}, {count(errors, 'error')}, {count(warnings, 'warning')}"
    if result.estimate:
        from skillgate.reports.costs import of_estimate

        return f"dry run: {of_estimate(result.estimate)}"

    parts = [_verdicts(result.skills)]
    if errors:
        parts.append(count(errors, "error"))
    if warnings:
        parts.append(count(warnings, "warning"))
    if result.spent and result.spent.runs:
        from skillgate.reports.costs import of_spent

        parts.append(of_spent(result.spent))
    return ", ".join(parts)


def _verdicts(skills: Sequence[SkillResult]) -> str:
    if not skills:
        return "no skill changed"
    counts = Counter(skill.verdict for skill in skills)
    worst_first = sorted(counts, key=lambda verdict: -verdict.weight)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in worst_first)
