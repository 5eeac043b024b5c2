"""A result as text, JSON, annotations, Markdown, SARIF, JUnit or HTML."""

from importlib import import_module

from skillgate.reports.result import Result

# Each format's module is imported only when it is asked for.
_MODULES = {
    "text": "text",
    "json": "json_report",
    "github": "github",
    "markdown": "markdown",
    "sarif": "sarif",
    "junit": "junit",
    "html": "page",
}
FORMATS = tuple(_MODULES)


def render(result: Result, name: str) -> str:
    report: str = import_module(f"skillgate.reports.{_MODULES[name]}").render(result)
    return report
