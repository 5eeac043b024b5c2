"""The matcher and the skills as MCP tools."""

from collections.abc import Sequence
from typing import Any

from mcp.server import MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations

from skillgate.encoding import decode
from skillgate.errors import SkillgateError
from skillgate.mcp.library import Library
from skillgate.reports import markdown, matches
from skillgate.skills.skill import Skill


def _answer(text: str, data: dict[str, Any]) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=text)], structured_content=data, is_error=False)


def _error(text: str) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=text)], structured_content=None, is_error=True)


def _summary(skill: Skill) -> dict[str, Any]:
    description = skill.entry.description if skill.entry else ""
    return {"name": skill.name, "path": skill.path, "description": description, **skill.triggers._asdict()}


def serve(roots: Sequence[str]) -> None:
    library = Library(roots)
    server = MCPServer("skillgate", log_level="WARNING")
    # The tools are coroutines so that they run one at a time, not in threads that share the library.
    tool = server.tool(annotations=ToolAnnotations(read_only_hint=True))

    @tool
    async def skill_auto_detect(
        files: list[str] | None = None, text: str = "", limit: int | None = None
    ) -> CallToolResult:
        """Rank skills by how well their file globs and keywords match the files and text at hand."""
        if not files and not text.strip():
            return _error("Give files, text or both.")
        if limit is not None and limit < 1:
            return _error("The limit must be 1 or more.")
        found = library.detect(files or (), text, limit)
        table = markdown.table(matches.HEADER, matches.rows(found)) if found else matches.NONE
        return _answer(table, matches.data(found))

    @tool
    async def skill_get(name: str) -> CallToolResult:
        """Get the whole SKILL.md of a skill, by the name that the other tools give."""
        found = library.get(name)
        if not found:
            return _error(f"There is no skill named {markdown.text(name)}. skill_discover lists them.")
        skill, content = found
        text = decode(content, lossy=True)
        return _answer(text, {**_summary(skill), "content": text})

    @tool
    async def skill_discover() -> CallToolResult:
        """Search the folders again, and list every skill with its description and trigger fields."""
        try:
            found = list(map(_summary, library.discover()))
        except SkillgateError as error:
            return _error(markdown.text(str(error)))
        rows = [[one["name"], one["description"], ", ".join(one["files"]), ", ".join(one["keywords"])] for one in found]
        return _answer(markdown.table(("skill", "description", "files", "keywords"), rows), {"skills": found})

    server.run()
