import click

from skillgate.cli import options
from skillgate.errors import SkillgateError
from skillgate.origin import install_line


@click.command("mcp", epilog=options.examples("mcp ~/.claude/skills"))
@click.argument("roots", nargs=-1, metavar="[ROOT]...", type=click.Path(exists=True, file_okay=False))
def command(*, roots: tuple[str, ...]) -> None:
    """Serve the matcher and the skills over MCP, on stdio."""
    try:
        from skillgate.mcp.server import serve
    except ModuleNotFoundError as error:
        raise SkillgateError(f"the MCP server needs its SDK: {install_line('mcp')}") from error
    serve(roots)
