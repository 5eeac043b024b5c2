"""Every sentence about a result, in each format. Nothing here measures or judges.

`check_result.py` turns what a check found into a `Result`, which holds its words. A format's module lays those out.
"""

from importlib import import_module

from skillgate.reports.result import Result

# Each format's module is imported only when it is asked for.
_MODULES = {
    "text": "text_report",
    "json": "json_report",
    "github": "github",
    "markdown": "markdown",
    "sarif": "sarif",
    "junit": "junit",
    "html": "html_report",
}
FORMATS = tuple(_MODULES)


def render(result: Result, name: str) -> str:
    report: str = import_module(f"skillgate.reports.{_MODULES[name]}").render(result)
    return report
