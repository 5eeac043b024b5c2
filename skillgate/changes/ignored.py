"""Skills and eval sets that are on the disk, and that git ignores. No clone has them, so no check may use them."""

from collections.abc import Collection, Iterable

from skillgate.catalog.catalog import Catalog
from skillgate.repo.snapshot import Folder, above, join, parent
from skillgate.skills import names
from skillgate.skills.skill import FILE_NAME


def ignored_files(catalog: Catalog, ignored: Collection[str], folders: Iterable[str]) -> list[str]:
    """The files of skills that lie beside the catalog's, and the eval files of its skills in `folders`."""
    disk = Folder(catalog.snapshot.root)
    places = set(map(parent, catalog.files))
    found = set()
    for path in ignored:
        folder = parent(path) if names.is_skill_file(path) else path
        file = join(folder, FILE_NAME)
        # A link to a skill that is tracked is no other skill.
        if parent(folder) in places and folder not in catalog.files and disk.resolve(file) == file:
            found.add(file)

    tops = {pattern.removeprefix("./").partition("/")[0] for pattern in catalog.settings.evals}
    likely = [path for path in ignored if names.hints_at_evals(path) or path.partition("/")[0] in tops]
    if likely := [path for path in likely if not names.is_results(path) or catalog.owner(path) is None]:
        disk.skip = set(ignored).difference(likely)
        on_disk = Catalog(disk, catalog.settings)
        for folder in filter(on_disk.files.__contains__, folders):
            found.update(file for file in on_disk.eval_set(folder).files if _is_among(file, ignored))
    return sorted(path for path in found if not catalog.found.is_excluded(path))


def _is_among(file: str, ignored: Collection[str]) -> bool:
    return any(path in ignored for path in (file, *above(file)))
