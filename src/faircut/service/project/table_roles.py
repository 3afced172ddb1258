"""Add an uploaded file's tables to the settings, and guess their roles and the project's kind."""

import re
from collections.abc import Callable

import polars as pl
from msgspec.structs import replace

from faircut.core.errors import InputError
from faircut.service.project.column_roles import (
    find_choice_columns,
    guess_attribute_role,
    guess_edge_columns,
    guess_node_columns,
    has_name_column,
)
from faircut.service.project.document import ColumnRole, Kind, Rules, Settings, Table, TableRole
from faircut.service.project.preview import TableContent

TYPICAL_CLASS_SIZE = 28
MAX_GUESSED_PLACEMENT_SIZE = 2500
_TITLE_PATTERNS: dict[TableRole, str] = {
    "apart": r"apart|separat|avoid|cannot.?link|not.?together",
    "together": r"together|twins|must.?link",
    "initial_labels": r"previous|earlier|initial|labels",
}

type ContentReader = Callable[[Table], TableContent]


def add_tables(settings: Settings, tables: list[Table], read: ContentReader) -> Settings:
    """Add the ``tables`` of one file. A new version of a file replaces it, and keeps its roles."""
    file, sheets = tables[0].file, {table.sheet for table in tables}
    superseded = {
        old.file
        for old in settings.tables
        if any(_is_new_version(new, old, read) for new in tables)
    }
    merged = [
        replace(old, file=file) if old.file in superseded else old
        for old in settings.tables
        if old.file not in superseded or old.sheet in sheets
    ]
    for table in tables:
        if not any((other.file, other.sheet) == (file, table.sheet) for other in merged):
            merged.append(replace(table, role=_guess_table_role(table, _try_read(read, table))))
            merged = _resolve_duplicate_role(merged, read)
    updated = replace(settings, tables=tuple(merged))
    old_roles, new_roles = (
        {table.role for table in each} & {"nodes", "edges", "vectors"}
        for each in (settings.tables, merged)
    )
    if new_roles > old_roles:  # the new table may reveal another kind or another id column
        updated = replace(updated, tables=tuple(replace(table, columns={}) for table in merged))
        kind = _guess_kind(updated, read)
        if kind != settings.kind or not old_roles:
            cells = _read_cells(read, updated.find_table("nodes") or updated.find_table("edges"))
            updated = replace(updated, kind=kind, rules=_suggest_rules(kind, len(cells)))
    return guess_column_roles(updated, read)


def guess_column_roles(settings: Settings, read: ContentReader) -> Settings:
    """Give a role to each column that has none, and forget the columns that no longer exist."""
    edge_cells = _read_cells(read, settings.find_table("edges"))[:, :2]
    referenced_ids = pl.concat([pl.Series(dtype=pl.String), *edge_cells])

    def guess_table(table: Table) -> Table:
        content = _try_read(read, table) if table.role in ("nodes", "edges") else None
        if content is None:
            return table
        guesses: dict[str, ColumnRole] = {}
        if table.role == "nodes":
            guesses = guess_node_columns(content.cells, settings.kind, referenced_ids)
        elif content.layout != "graph":
            guesses = guess_edge_columns(content)
        elif not settings.find_table("nodes"):  # the first column holds the file's own node ids
            guesses = {
                each.name: guess_attribute_role(each, settings.kind)
                for each in content.cells.get_columns()[1:]
            }
        return replace(
            table, columns={name: table.columns.get(name, role) for name, role in guesses.items()}
        )

    return replace(settings, tables=tuple(map(guess_table, settings.tables)))


def _try_read(read: ContentReader, table: Table) -> TableContent | None:
    try:
        return read(table)
    except InputError:  # the table's preview shows the error
        return None


def _read_cells(read: ContentReader, table: Table | None) -> pl.DataFrame:
    content = _try_read(read, table) if table else None
    return content.cells if content else pl.DataFrame()


def _is_new_version(new: Table, old: Table, read: ContentReader) -> bool:
    if new.file.name == old.file.name:
        return True
    is_comparable = old.role == "nodes" and old.columns and new.sheet == old.sheet
    return bool(is_comparable) and old.columns.keys() == set(_read_cells(read, new).columns)


def _guess_table_role(table: Table, content: TableContent | None) -> TableRole:
    if content is None:
        return "unused" if table.sheet else "nodes"
    cells = content.cells
    if content.layout in ("graph", "vectors"):
        return "edges" if content.layout == "graph" else "vectors"
    for role, pattern in _TITLE_PATTERNS.items():
        if cells.width in (2, 3) and re.search(
            pattern, table.sheet or table.file.name, re.IGNORECASE
        ):
            return role
    if choices := find_choice_columns(cells):
        return "edges" if cells.width == len(choices) + 1 else "nodes"
    if content.layout or (not content.has_header and cells.width in (2, 3)):
        return "edges"
    return "nodes" if len(cells) > 1 else "unused"


def _resolve_duplicate_role(tables: list[Table], read: ContentReader) -> list[Table]:
    """Make the last table's role unique. Of two node tables, one with choices holds the edges."""
    last = len(tables) - 1
    indices = [index for index, table in enumerate(tables) if table.role == tables[last].role]
    if len(indices) == 1:
        return tables
    index, role = last, "unused"
    if tables[last].role == "nodes":
        cells = {index: _read_cells(read, tables[index]) for index in indices}
        surveys = [index for index in indices if find_choice_columns(cells[index])]
        if surveys and all(table.role != "edges" for table in tables):
            index, role = surveys[-1], "edges"
        elif tables[indices[0]].file == tables[last].file:  # the larger sheet, not a cover sheet
            index = min(reversed(indices), key=lambda index: len(cells[index]))
    return [*tables[:index], replace(tables[index], role=role, columns={}), *tables[index + 1 :]]


def _guess_kind(settings: Settings, read: ContentReader) -> Kind:
    nodes, edges = (_read_cells(read, settings.find_table(role)) for role in ("nodes", "edges"))
    is_roster = has_name_column(nodes) or find_choice_columns(nodes) or find_choice_columns(edges)
    if (
        is_roster
        and len(nodes) <= MAX_GUESSED_PLACEMENT_SIZE
        and not settings.find_table("vectors")
    ):
        return "placement"
    return "network" if settings.find_table("edges") else "table"


def _suggest_rules(kind: Kind, row_count: int) -> Rules:
    if kind == "placement":
        cluster_count = max(2, round(row_count / TYPICAL_CLASS_SIZE))
        return Rules(cluster_count=cluster_count, equal_sizes=True, keep_a_neighbour=True)
    return Rules(cluster_count="auto") if kind == "network" else Rules()
