import click

from skillgate.cli import options
from skillgate.cli.output import show_line
from skillgate.repo.git import Repository
from skillgate.setup.init import init
from skillgate.setup.source import source


@click.command("init", epilog=options.examples("init", "init --git-hook"))
@click.option(
    "--repo", metavar="URL", help="Where skillgate's own repository is. Default: where it was installed from."
)
@click.option("--rev", metavar="REF", help="The commit or tag of it to pin.")
@click.option("--git-hook", is_flag=True, help="Install a plain git hook, which does not need pre-commit.")
def command(*, repo: str | None, rev: str | None, git_hook: bool) -> None:
    """Add the hook, a workflow and settings to this repository."""
    with Repository() as repository:
        for line in init(repository, source(repo, rev), git_hook=git_hook):
            show_line(line)
