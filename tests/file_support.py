"""Creation of input files in the working directory, and plain views of what the readers return."""

import io
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter

from faircut.io import (
    EdgeColumns,
    GraphSource,
    NodeColumns,
    ReadOptions,
    TableSource,
    read_graph,
    read_table,
)
from faircut.runtime.context import RunContext


def save_file(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def build_workbook(sheets, merged_ranges=()):
    """Return the bytes of a workbook. ``merged_ranges`` are (range, value) in its first sheet."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        for title, rows in sheets.items():
            sheet = workbook.add_worksheet(title)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
        for cell_range, value in merged_ranges:
            workbook.worksheets()[0].merge_range(cell_range, value, workbook.add_format())
    return content.getvalue()


def _extract_fields(source_type, options):
    return source_type(
        **{f.name: options.pop(f.name) for f in fields(source_type) if f.name in options}
    )


def load_graph(edges, nodes=None, suffix=".csv", **options):
    """Save and read the given contents. Node files are grouped by gender unless stated."""
    columns = _extract_fields(
        NodeColumns, options := {"groups": ("gender",) * bool(nodes)} | options
    )
    source = GraphSource(
        edges=None if edges is None else save_file(f"edges{suffix}", edges),
        nodes=nodes and save_file("nodes.csv", nodes),
        columns=columns,
        edge_columns=_extract_fields(EdgeColumns, options),
        options=_extract_fields(ReadOptions, options),
        **options,
    )
    return read_graph(source, RunContext(1))


def load_table(content, suffix=".csv", **options):
    source = TableSource(
        path=save_file(f"table{suffix}", content),
        columns=_extract_fields(NodeColumns, options),
        options=_extract_fields(ReadOptions, options),
        **options,
    )
    return read_table(source, RunContext(1))


def get_matrix(dataset):
    return dataset.graph.to_scipy().toarray() * dataset.graph.weight_unit


def get_edges(dataset):
    """Return the weights by pair of ids, with each pair in sorted order."""
    ids, matrix = dataset.ids.to_list(), get_matrix(dataset)
    pairs = zip(*np.nonzero(np.triu(matrix)), strict=True)
    return {tuple(sorted((ids[i], ids[j]))): pytest.approx(matrix[i, j]) for i, j in pairs}


def get_groups(dataset):
    (attribute,) = dataset.nodes.attributes
    return [attribute.values[code] if code >= 0 else None for code in attribute.codes]
