"""SARIF 2.1.0, within what GitHub's code scanning takes."""

import os
from typing import Any
from urllib.parse import quote

from skillgate.lint.findings import RULES
from skillgate.reports import costs
from skillgate.reports.alerts import VERDICT_RULES, Alert, alerts
from skillgate.reports.json_report import dump
from skillgate.reports.result import Result

_DESCRIPTIONS = {rule: text for rule, (_, text) in RULES.items()} | {str(k): v for k, v in VERDICT_RULES.items()}
# In SARIF's plain text, brackets make a link, and braces a placeholder.
_ESCAPES = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def render(result: Result) -> str:
    found = list(alerts(result))
    rules = [
        {
            "id": rule,
            **{key: _message(_DESCRIPTIONS[rule]) for key in ("shortDescription", "fullDescription", "help")},
        }
        for rule in sorted({alert.rule for alert in found})
    ]
    run: dict[str, Any] = {
        "tool": {"driver": {"name": "skillgate", "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": list(map(_result, found)),
    }
    if result.spent:
        run["properties"] = costs.data(result.spent)
    if result.estimate:
        run["properties"] = {"estimate": costs.estimate_data(result.estimate)}
    return dump({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def _message(text: str) -> dict[str, str]:
    return {"text": text.translate(_ESCAPES)}


def _result(alert: Alert) -> dict[str, Any]:
    place = {
        "artifactLocation": {"uri": quote(os.fsencode(alert.path))},
        "region": {"startLine": alert.line, "startColumn": alert.column},
    }
    return {
        "ruleId": alert.rule,
        "level": alert.level,
        "message": _message("\n".join(alert.lines)),
        "locations": [{"physicalLocation": place}],
    }
