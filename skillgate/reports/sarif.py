"""SARIF 2.1.0, within what GitHub's code scanning takes."""

import os
from typing import Any
from urllib.parse import quote

from skillgate.lint.findings import RULES
from skillgate.reports import costs
from skillgate.reports.json_report import dump
from skillgate.reports.located_messages import VERDICT_RULES, Message, messages
from skillgate.reports.result import Result

_DESCRIPTIONS = {rule: meaning for rule, (_, meaning) in RULES.items()}
_DESCRIPTIONS |= {str(verdict): meaning for verdict, meaning in VERDICT_RULES.items()}
# In SARIF's plain text, brackets make a link, and braces a placeholder.
_ESCAPES = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def render(result: Result) -> str:
    found = list(messages(result))
    rules = sorted({message.rule for message in found})
    run: dict[str, Any] = {
        "tool": {"driver": {"name": "skillgate", "rules": list(map(_rule, rules))}},
        "columnKind": "unicodeCodePoints",
        "results": list(map(_result, found)),
    }
    if result.estimate:
        run["properties"] = {"estimate": costs.estimate_data(result.estimate)}
    elif result.spent:
        run["properties"] = costs.data(result.spent)
    return dump({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def _rule(name: str) -> dict[str, Any]:
    description = _text(_DESCRIPTIONS[name])
    return {"id": name, "shortDescription": description, "fullDescription": description, "help": description}


def _result(message: Message) -> dict[str, Any]:
    place = {
        "artifactLocation": {"uri": quote(os.fsencode(message.path))},
        "region": {"startLine": message.line, "startColumn": message.column},
    }
    return {
        "ruleId": message.rule,
        "level": message.level,
        "message": _text(message.text),
        "locations": [{"physicalLocation": place}],
    }


def _text(text: str) -> dict[str, str]:
    return {"text": text.translate(_ESCAPES)}
