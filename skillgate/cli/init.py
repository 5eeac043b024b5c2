import click

from skillgate.cli import options
from skillgate.cli.output import show_line
from skillgate.repo.git import Repository
from skillgate.setup.init import init, remove
from skillgate.setup.pin import find_pin


@click.command("init", epilog=options.examples("init", "init --git-hook", "init --remove"))
@click.option(
    "--repo", metavar="URL", help="Where skillgate's own repository is. Default: where it was installed from."
)
@click.option("--rev", metavar="REF", help="The commit or tag of it to pin.")
@click.option("--git-hook", is_flag=True, help="Install a plain git hook, which does not need pre-commit.")
@click.option("--remove", "removes", is_flag=True, help="Take out what init wrote. Eval sets and recordings stay.")
def command(*, repo: str | None, rev: str | None, git_hook: bool, removes: bool) -> None:
    """Add the hook, a workflow and settings to this repository."""
    if removes and (repo or rev or git_hook):
        raise click.UsageError("--remove takes no other option: it takes out all that init wrote")
    with Repository() as repository:
        lines = remove(repository) if removes else init(repository, lambda: find_pin(repo, rev), git_hook=git_hook)
        for line in lines:
            show_line(line)
