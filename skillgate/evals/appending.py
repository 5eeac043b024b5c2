"""Ways to add a case to the text of an eval file. Each is modelled on a case that is there, and only inserts text.

None is known to be right: the caller reads each result back. A syntax that has no way here gets a new file instead.
"""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from skillgate.evals import documents, items, keys
from skillgate.evals.cases import Case, as_query, without_plugin
from skillgate.evals.items import ItemReader
from skillgate.skills import nodes
from skillgate.skills.nested import as_map
from skillgate.skills.nodes import Node

# Of each label: how many of the skill's cases are tried as the model.
_MOST_MODELS = 3


class Insertion(NamedTuple):
    offset: int
    text: str


class Addition(NamedTuple):
    case: Case
    skill_names: Collection[str]
    # The labels of the skill's cases in this file, by query.
    labels: dict[str, bool]
    reader: ItemReader

    def items_like(self, written: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """The case as it would be written among these items, each time with the place of its model."""
        queries = [as_query(item.get("query")) for item in self.reader.of_list(written)]
        for label in (self.case.should_trigger, not self.case.should_trigger):
            places = [place for place, query in enumerate(queries) if self.labels.get(query) == label]
            for place in reversed(places[-_MOST_MODELS:]):
                if isinstance(written[place], dict):
                    yield place, self._like(written[place], written, is_of_its_label=label == self.case.should_trigger)
                else:
                    yield place, self.case.query

    def _like(self, model: dict[str, Any], others: Sequence[Any], *, is_of_its_label: bool) -> dict[str, Any]:
        """Writes the case with the model's keys for query, label and skill. The rest is about the model alone."""
        layout = self.reader.keys.layout(tuple(model))
        label_keys = {*layout.labels, *map(layout.roles.get, ("label", "loose label", "kind"))}
        skill_keys = {*layout.skills, *layout.maybe_skills, layout.roles.get("skill")}
        item: dict[str, Any] = {}
        for key, value in model.items():
            label = keys.label(value)
            if key == layout.roles.get("query", layout.roles.get("loose query")):
                item[key] = self.case.query
            elif key in label_keys and label is not None:
                item[key] = value if is_of_its_label else not label
            elif key in skill_keys:
                named = set(map(without_plugin, self.reader.skill_names(value)))
                if named <= {*self.skill_names, items.NO_SKILL}:
                    item[key] = value
            elif key.lower() == "id" and (new := _next_id(value, [as_map(other).get(key) for other in others])):
                item[key] = new
        if messages := self.case.context.history.messages:
            item[layout.roles.get("history", "history")] = messages
        return item


def _next_id(model: object, taken: Sequence[object]) -> int | str | None:
    """8 after 7, and `pos-08` after `pos-07`."""
    found = re.fullmatch(r"(\D*)(\d{1,9})", str(model))
    if not found:
        return None
    prefix, digits = found.groups()
    alike = (re.fullmatch(rf"{re.escape(prefix)}(\d{{1,9}})", str(other)) for other in taken)
    number = max(int(other[1]) for other in alike if other) + 1
    return number if isinstance(model, int) else f"{prefix}{number:0{len(digits)}}"


def texts(path: str, text: str, addition: Addition) -> Iterator[str]:
    """Gives texts that may be the file with the case in it. `text` is readable, and its line endings are kept."""
    syntax = documents.syntax_of(path)
    # A file with a suffix that is not known holds JSON, or else a query a line.
    title = syntax.title if syntax else "JSON"
    insertions: Iterable[Insertion] = ()
    if path.lower().endswith(".txt"):
        insertions = [_last_line(text, addition.case.query)]
    elif syntax and syntax.is_table:
        insertions = _in_a_table(text, syntax.read(text, addition.reader.keys.is_header), addition)
    elif title == "TOML":
        insertions = _in_toml(text, documents.parse(path, text), addition)
    elif title == "JSON Lines" and not text.lstrip().startswith("["):
        insertions = _in_json_lines(text, addition)
    elif title in ("JSON", "JSON Lines", "YAML"):
        insertions = _in_a_tree(text, addition, is_json=title != "YAML")
    line_ending = "\r\n" if "\r\n" in text else "\n"
    for offset, inserted in insertions:
        yield text[:offset] + re.sub(r"\r?\n", line_ending, inserted) + text[offset:]


def _last_line(text: str, line: str) -> Insertion:
    return Insertion(len(text.rstrip("\r\n")), f"\n{line}")


def _in_a_table(text: str, rows: list[dict[str, str]], addition: Addition) -> Iterator[Insertion]:
    for place, item in addition.items_like(rows):
        values = [item.get(column, "") for column in rows[place]]
        cells = [value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in values]
        for separator in documents.SEPARATORS:
            line = io.StringIO()
            csv.writer(line, delimiter=separator).writerow(cells)
            yield _last_line(text, line.getvalue().removesuffix("\r\n"))


def _in_toml(text: str, data: dict[str, Any], addition: Addition) -> Iterator[Insertion]:
    for name, written in data.items():
        for _, item in addition.items_like(written if isinstance(written, list) else []):
            if isinstance(item, dict):
                yield _last_line(text, "\n".join(["", f"[[{name}]]", *_toml_pairs(item)]))


def _toml_pairs(item: dict[str, Any]) -> Iterator[str]:
    """Writes `key = value` for each. TOML spells texts, numbers and lists of them as JSON does."""
    for key, value in item.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            tables = (f"{{ {', '.join(_toml_pairs(turn))} }}" for turn in value)
            yield f"{key} = [{', '.join(tables)}]"
        else:
            yield f"{key} = {json.dumps(value, ensure_ascii=False, default=str)}"


def _in_json_lines(text: str, addition: Addition) -> Iterator[Insertion]:
    lines = re.findall(r"(?m)^[ \t]*(\{[^\r\n]*)", text)
    written = list(map(json.loads, lines))
    for place, item in addition.items_like(written):
        if model := _json_tree(lines[place]):
            yield _last_line(text, _as_written(item, written[place], model, lines[place]))


def _json_tree(text: str) -> Node | None:
    """Parses JSON as YAML, for the places of its values. Strings are blanked, as YAML would refuse some."""
    blanked = re.sub(r'"(?:[^"\\]++|\\.)*+"', lambda found: '"'.ljust(len(found[0]) - 1, "x") + '"', text)
    return nodes.parse(blanked.replace("\t", " "))


def _in_a_tree(text: str, addition: Addition, *, is_json: bool) -> Iterator[Insertion]:
    root = _json_tree(text) if is_json else nodes.parse(text)
    if not root:
        return
    for listed, written in _lists(root, json.loads(text) if is_json else root.data()):
        first, last = listed.items[0], listed.items[-1]
        for place, item in addition.items_like(written):
            model = listed.items[place]
            new = _as_written(item, written[place], model, text)
            if listed.style and first is last:
                yield Insertion(last.end, f",{text[listed.start + 1 : first.start] or ' '}{new}")
            elif listed.style:
                yield Insertion(last.end, text[first.end : listed.items[1].start] + new)
            else:
                dash = text[text.rfind("\n", 0, model.start) + 1 : model.start]
                yield Insertion(_end_of_line(last, text), f"\n{dash}{new}")


def _lists(node: Node, data: Any) -> Iterator[tuple[Node, list[Any]]]:
    """Finds the lists that have items, the last first, each with its data."""
    if node.kind == "list" and node.items:
        yield node, data
    inner = node.items[1::2] if node.kind == "map" else node.items
    values = list(data.values()) if isinstance(data, dict) else data
    # A map that merges another has other values than it shows.
    if inner and len(inner) == len(values):
        for child, value in zip(reversed(inner), reversed(values), strict=True):
            if child.kind != "scalar" and isinstance(value, list if child.kind == "list" else dict):
                yield from _lists(child, value)


def _end_of_line(node: Node, text: str) -> int:
    """Finds where an indented value's last line ends. The node itself runs on to the next, past any comments."""
    while node.items and not node.style:
        node = node.items[-1]
    end = len(text[: node.end].rstrip())
    return end + len(re.split(r"[\r\n]", text[end:], maxsplit=1)[0])


def _as_written(item: Any, old: Any, model: Node, text: str) -> str:
    """Writes `item` in the layout of `model`, whose data is `old`."""
    if not isinstance(item, dict):
        return _scalar(item, model)
    first_key, first_value = model.pairs[0]
    if not model.style:
        between = "\n" + " " * (first_key.start - text.rfind("\n", 0, first_key.start) - 1)
    elif len(model.pairs) > 1:
        between = text[first_value.end : model.pairs[1][0].start]
    else:
        between = ", "
    pairs = []
    for name, (key, value) in zip(old, model.pairs, strict=False):
        if name in item:
            spelt = text[value.start : value.end] if item[name] == old[name] else _scalar(item[name], value)
            pairs.append(text[key.start : value.start] + spelt)
    for name in item.keys() - old.keys():
        pairs.append(f"{_scalar(name, first_key)}: {json.dumps(item[name], ensure_ascii=False)}")
    if not model.style:
        return between.join(pairs)
    return text[model.start : first_key.start] + between.join(pairs) + text[model.items[-1].end : model.end]


def _scalar(value: Any, model: Node) -> str:
    """Writes a value, without quotes if the model has none and every reader of YAML would take it for the same."""
    may_be_plain = model.is_plain and isinstance(value, str) and re.fullmatch(r"\w[\w .'()/-]*", value)
    if may_be_plain and model._replace(text=value).type == model.type:
        return str(value)
    return json.dumps(value, ensure_ascii=False)
