import os
import tempfile
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from file_support import get_edges, load_graph, load_table
from python_calamine import CalamineWorkbook

from faircut.core.errors import FaircutError, FaircutWarning, InputError
from faircut.io import (
    TABLE_SUFFIXES,
    Sheet,
    open_atomic_writer,
    validate_output_path,
    validate_row_capacity,
    write_clusters,
    write_frames,
    write_labels,
)
from faircut.runtime.context import RunContext

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX file modes and links")


def read_rows(path):
    if path.suffix == ".xlsx":
        return (
            CalamineWorkbook.from_path(path)
            .get_sheet_by_index(0, load_merged_cells=False)
            .to_python()
        )
    if path.suffix == ".parquet":
        frame = pl.read_parquet(path)
    else:
        separator = "\t" if path.suffix == ".tsv" else ","
        frame = pl.read_csv(path, separator=separator, schema_overrides={"id": pl.String})
    return [frame.columns, *map(list, frame.rows())]


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
@pytest.mark.parametrize(
    "ids", [["007", "7", "-3", "9007199254740993", "Zoë", 'Lee, "Al"', "NA"], ["1", "2"]]
)
def test_writes_ids_unchanged(suffix, ids):
    write_labels(path := Path(f"out{suffix}"), pl.Series(ids), np.arange(len(ids)), RunContext(1))
    assert read_rows(path) == [["id", "cluster"], *([node, i] for i, node in enumerate(ids))]


def test_formulas_stay_text_in_workbook():
    ids = ["=1+1", "{=1+1}", "https://example.org"]
    write_labels(path := Path("out.xlsx"), pl.Series(ids), np.arange(3), RunContext(1))
    assert [row[0] for row in read_rows(path)[1:]] == ids
    with zipfile.ZipFile(path) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet
    assert b"hyperlink" not in sheet


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_escapes_only_formulas_in_text_files(suffix):
    formulas, others = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+Sheet!A1"], ["@ann", "+44-20", "a=b", "="]
    with pytest.warns(FaircutWarning, match=r"'=1\+1'.*\.xlsx"):
        write_labels(
            path := Path(f"out{suffix}"), pl.Series(formulas + others), np.arange(8), RunContext(1)
        )
    assert [row[0] for row in read_rows(path)[1:]] == [f"'{each}" for each in formulas] + others


def test_appends_named_clusters_to_the_input_and_adds_sheets():
    dataset = load_table("code,score,cluster\n007,1.5,x\n8,,y\n", id="code")
    sheets = [Sheet("7/A", ["name"], [["=1"]]), Sheet("7?a", ["met"], [[True], [None], [0.5]])]
    options = {"cluster_names": ["A", "B"], "append_columns": True, "sheets": sheets}
    write_clusters(path := Path("out.xlsx"), dataset, np.array([1, 0]), RunContext(1), **options)
    assert read_rows(path) == [
        ["code", "score", "cluster", "cluster 2"],
        ["007", 1.5, "x", "B"],
        ["8", "", "y", "A"],
    ]
    workbook = CalamineWorkbook.from_path(path)
    assert workbook.sheet_names == ["labels", "7-A", "7-a 2"]
    assert workbook.get_sheet_by_index(1, load_merged_cells=False).to_python() == [["name"], ["=1"]]


@pytest.mark.parametrize("append_columns", [False, True])
@pytest.mark.parametrize(
    ("suffix", "read"), [(".graphml", nx.read_graphml), (".gexf", nx.read_gexf)]
)
def test_writes_graph_with_cluster_attribute(suffix, read, append_columns):
    dataset = load_graph(
        'from,to,weight\n<a>,b&c,0.3\nb&c,"""d",7\n', 'id,gender\n<a>,F\nb&c,\n"""d",<M>\ne,F\n'
    )
    path, labels = Path(f"out{suffix}"), np.array([0, 1, 1, 0])
    write_clusters(path, dataset, labels, RunContext(1), append_columns=append_columns)
    graph = read(path)
    assert list(graph.nodes(data="cluster")) == [("<a>", 0), ("b&c", 1), ('"d', 1), ("e", 0)]
    assert list(graph.edges(data="weight")) == [("<a>", "b&c", 0.3), ("b&c", '"d', 7)]
    assert graph.nodes['"d'].get("gender") == ("<M>" if append_columns else None)
    assert get_edges(load_graph(path.read_bytes(), None, suffix)) == get_edges(dataset)


@pytest.mark.parametrize(
    ("failure", "expected"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space"), FaircutError)],
)
def test_failed_write_keeps_existing_file(failure, expected):
    def write_partially():
        with open_atomic_writer(path) as file:
            file.write(b"new")
            raise failure

    (path := Path("out.csv")).write_text("old")
    with pytest.raises(expected):
        write_partially()
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"out.csv": "old"}


@posix_only
def test_replaced_file_keeps_mode_and_links():
    (path := Path("out.csv")).touch(mode=0o640)
    (link := Path("link.csv")).symlink_to(path)
    write_labels(link, pl.Series(["a"]), np.array([0]), RunContext(1))
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("id,cluster\na,0\n", 0o640)


@posix_only
@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_private_file_is_owner_only_and_avoids_temporary_directory(monkeypatch, suffix):
    monkeypatch.setattr(tempfile, "tempdir", "missing")
    (path := Path(f"out{suffix}")).touch(mode=0o644)
    write_labels(path, pl.Series(["a"]), np.array([0]), RunContext(1), private=True)
    assert path.stat().st_mode & 0o777 == 0o600


def test_replaces_different_content_only_with_force():
    frames = {Path(name): pl.DataFrame({"x": [1]}) for name in ("a.csv", "b.csv")}
    Path("b.csv").write_text("mine")
    with pytest.raises(InputError, match=r"b\.csv .* --force"):
        write_frames(frames, RunContext(1), force=False)
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"b.csv": "mine"}
    for force in (True, False):
        write_frames(frames, RunContext(1), force=force)
    assert [path.read_text() for path in frames] == ["x\n1\n"] * 2


@posix_only
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("in.xlsx", "one of the input files"),
        ("link.csv", "one of the input files"),
        ("directory.csv/../in.xlsx", "one of the input files"),
        ("directory.csv", "a directory"),
        ("missing/out.csv", "no directory"),
        ("out.doc", "must end in"),
    ],
)
def test_rejects_invalid_output_path(name, cause):
    Path("in.xlsx").touch()
    Path("link.csv").symlink_to("in.xlsx")
    Path("directory.csv").mkdir()
    with pytest.raises(InputError, match=cause):
        validate_output_path(Path(name), [None, "in.xlsx::Sheet"], TABLE_SUFFIXES)


def test_rejects_more_rows_than_a_sheet_holds():
    with pytest.raises(InputError, match="holds 1,048,575 rows"):
        validate_row_capacity(Path("out.xlsx"), 2**20)
