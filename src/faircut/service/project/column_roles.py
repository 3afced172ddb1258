"""Guesses of what each column is for. The page shows them, and the user corrects them."""

import re

import polars as pl

from faircut.service.project.document import ColumnRole, Kind
from faircut.service.project.preview import TableContent

MAX_GUESSED_GROUP_COUNT = 6
MAX_PROTECTED_GROUP_COUNT = 20

_PERSON = "(pupil|student|child|person|member|employee|customer|participant)"
_HEADER_PATTERNS = {
    "id": r"\b(id|node|vertex|upn)$",
    "name": rf"^({_PERSON}( s)? )?((sur|fore|first|last|full|given|family) ?)?name$|^{_PERSON}$",
    "choice": r"\b(friend|choice|buddy|partner|nominee)\b",
    "pin": r"\b(pin|pinned|fixed|locked)\b",
    "protected": r"\b(gender|sex|race|ethnic\w*|religion|disab\w*|nationality)\b",
    "comment": r"\b(notes?|comments?|remarks?|reason|phone|e ?mail|timestamp)\b",
    "code": r"\b(zip|post ?code|code)\b",
    "source": r"^(source|from|src|node 1|id 1|sender)$",
    "target": r"^(target|to|dst|node 2|id 2|recipient)$",
    "weight": r"^weight$",
}


def guess_node_columns(
    cells: pl.DataFrame, kind: Kind, referenced_ids: pl.Series
) -> dict[str, ColumnRole]:
    """``referenced_ids`` are the cells of the edge table, which reveal the id column."""
    choices = [] if kind == "table" else find_choice_columns(cells)
    referenced_ids = pl.concat([referenced_ids, *(cells[name] for name in choices)])
    id_column = _guess_id_column(cells.drop(choices), kind, referenced_ids)
    roles = {column.name: guess_attribute_role(column, kind) for column in cells}
    roles.update(dict.fromkeys(choices, "choice"))
    if id_column:
        roles[id_column] = "id"
    return roles


def guess_edge_columns(content: TableContent) -> dict[str, ColumnRole]:
    """Return no roles for a layout whose columns cannot be selected by name."""
    names = content.cells.columns
    if not content.has_header or content.layout == "matrix" or len(names) < 2:
        return {}
    roles: dict[str, ColumnRole] = dict.fromkeys(names, "ignore")
    if content.layout != "edge list" and (choices := find_choice_columns(content.cells)):
        chooser = _guess_id_column(
            content.cells.drop(choices), "placement", content.cells[choices[0]]
        )
        roles.update(dict.fromkeys(choices, "choice"))
        return roles | {chooser or names[0]: "source"}
    sources, targets, weights = (
        _find_headers(names, key) for key in ("source", "target", "weight")
    )
    source, target = (sources[0], targets[0]) if sources and targets else names[:2]
    roles.update(dict.fromkeys(weights[:1], "weight"))
    return roles | {source: "source", target: "target"}


def find_choice_columns(cells: pl.DataFrame) -> list[str]:
    """Find columns that name other rows: by their header, or by numbered headers and values."""
    names = cells.columns[1:]
    numbered = [name for name in names if re.search(r"\d$", name)]
    return [
        name
        for name in names
        if not _matches_header(name, "comment")
        and (
            (_matches_header(name, "choice") and _has_many_values(cells[name]))
            or (
                name in numbered
                and not _is_numeric(cells[name])
                and _compute_overlap(cells[name], cells[:, 0]) > 0.5
            )
        )
    ]


def has_name_column(cells: pl.DataFrame) -> bool:
    return bool(_find_headers(cells.columns, "name"))


def _guess_id_column(cells: pl.DataFrame, kind: Kind, referenced_ids: pl.Series) -> str | None:
    def score_column(column: pl.Series) -> tuple[float, ...]:
        is_unique = column.n_unique() == len(column)
        return (
            _compute_overlap(referenced_ids, column) > 0.5 and _has_many_values(column),
            _matches_header(column.name, "id") and is_unique,
            _matches_header(column.name, "name") and is_unique,
            is_unique and not _is_numeric(column) and column.name == cells.columns[0],
        )

    best = max(cells, key=score_column, default=None)
    # A table can do without ids. For other kinds, a tie selects the first column.
    return best.name if best is not None and (kind != "table" or any(score_column(best))) else None


def guess_attribute_role(column: pl.Series, kind: Kind) -> ColumnRole:
    name, value_count = column.name, column.n_unique()
    if _matches_header(name, "comment") or _matches_header(name, "id") or not column.count():
        return "ignore"
    if _matches_header(name, "protected") and 1 < value_count <= MAX_PROTECTED_GROUP_COUNT:
        return "group"
    if _matches_header(name, "name"):
        return "name"
    if kind == "table":
        return "category" if _matches_header(name, "code") else "feature"
    if _matches_header(name, "pin"):
        return "pin"
    if kind == "network" or value_count == 1 or _matches_header(name, "code"):
        return "ignore"
    if _is_numeric(column) and value_count > 3:
        return "covariate"
    return "group" if value_count <= MAX_GUESSED_GROUP_COUNT else "ignore"


def _matches_header(name: str, key: str) -> bool:
    words = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return bool(re.search(_HEADER_PATTERNS[key], " ".join(words)))


def _find_headers(names: list[str], key: str) -> list[str]:
    return [name for name in names if _matches_header(name, key)]


def _has_many_values(column: pl.Series) -> bool:
    return column.drop_nulls().n_unique() > min(MAX_GUESSED_GROUP_COUNT, column.count() / 3)


def _is_numeric(column: pl.Series) -> bool:
    return column.str.contains(r"^[-+]?\d[\d.,]*%?$").sum() > column.count() / 2


def _compute_overlap(values: pl.Series, ids: pl.Series) -> float:
    """Return the fraction of the non-null ``values`` that occur in ``ids``."""
    return int(values.is_in(ids.implode()).sum()) / max(1, values.count())
