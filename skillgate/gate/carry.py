"""`record-on-commit`: a commit that passes carries its recordings and drafted sets."""

from dataclasses import replace

from skillgate.errors import PASSED
from skillgate.gate.drafting import sets
from skillgate.gate.outcome import Checked
from skillgate.gate.save import News, lock, news_of
from skillgate.recordings import store
from skillgate.repo.commit import Commit, Contents, Hindrance
from skillgate.repo.snapshot import Snapshot


def carry(checked: Checked) -> Checked:
    if checked.exit_code != PASSED:
        return checked
    by_skill = {news.change.folder: _contents(news) for news in news_of(checked)}
    contents = {path: content for of_skill in by_skill.values() for path, content in of_skill.items()}
    if not contents:
        return checked

    repository = checked.changes.snapshots.repository
    drafted = set(map(sets.target, by_skill))
    left_out = {}
    with lock(repository):
        commit = Commit(repository, contents)
        # A recording is of no use without its cases, so a skill's files go in together or not at all.
        for folder, of_skill in by_skill.items():
            for path in of_skill:
                if hindrance := commit.hindrance(path):
                    left_out[folder] = (path, hindrance)
                elif path in drafted and _is_the_users(path, commit, checked.changes.snapshots.candidate):
                    left_out[folder] = (path, Hindrance.EDITED)
        paths = [path for folder, of_skill in by_skill.items() if folder not in left_out for path in of_skill]
        edited = commit.add(paths) if paths else []
    return replace(
        checked,
        saved_sets=[path for path in paths if path in drafted],
        written=[path for path in paths if path not in drafted and contents[path]],
        left_out=left_out,
        staged_alone=edited,
    )


def _is_the_users(eval_set: str, commit: Commit, staged: Snapshot) -> bool:
    content = staged.read(eval_set)
    return commit.is_edited(eval_set) or (content is not None and sets.has_content(eval_set, content))


def _contents(news: News) -> Contents:
    """They are made from what is staged alone."""
    folder = news.change.folder
    contents: dict[str, bytes | None] = {}
    if news.drafted:
        contents[sets.target(folder)] = sets.dump(news.drafted).encode()
    if news.recording:
        contents |= dict.fromkeys(news.change.misplaced)
        contents[store.path_of(folder)] = store.dump(folder, news.recording)
    return contents
