"""Titles, headers, comments and footers, in text and in workbooks."""

import io

import numpy as np
import polars as pl
import pytest
from file_support import build_workbook, get_edges, get_groups, load_graph, load_table, save_file

from faircut.core.errors import FaircutWarning
from faircut.io import (
    GraphSource,
    NodeColumns,
    ReadError,
    ReadOptions,
    is_graph_input,
    list_sheets,
    preview_table,
    read_graph,
)
from faircut.runtime.context import RunContext

EDGES = "from,to\nann,bo\nbo,cy\n"
ROWS = "ann,F\nbo,M\ncy,F\n"
IDS = ["ann", "bo", "cy"]


@pytest.mark.parametrize(
    ("start", "skipped"),
    [
        ("Class list\nid,gender\n", "1 title row"),
        ("Report,Class list\nSorted by,gender\n,\nid,gender\n", "2 title rows"),
        ("Sorted by,gender\n\npupil,gender\n", "1 title row"),
        ("Sorted by,gender\nid,gender\n", "1 title row"),
        ("# exported\n# id,gender\nid,gender\n# note\n", "3 comment rows"),
        (
            'id,gender\nCode?,Gender?\n"{""ImportId"":""Q1""}","{""ImportId"":""Q2""}"\n',
            "2 subheader rows",
        ),
        ("id,gender\nWhat is your code?,What is your gender?\n", "1 subheader row"),
        ("id,gender\n---,---\n", "1 subheader row"),
        ("id,gender\nid,gender\n", "1 repeated header row"),
    ],
)
def test_counts_rows_above_the_data(start, skipped):
    dataset = load_graph(EDGES, start + ROWS)
    assert (dataset.ids.to_list(), get_groups(dataset)) == (IDS, ["F", "M", "F"])
    assert f"nodes.csv: skipped {skipped}" in dataset.summary_lines
    assert dataset.input_summary["skipped_rows"] == int(skipped[0])


@pytest.mark.parametrize("edges", [EDGES, "ann,bo\nbo,cy\n"])
def test_skip_rows_applies_only_to_the_file_that_needs_it(edges):
    nodes = "Sorted by,gender\npupil,gender\n" + ROWS
    with pytest.raises(ReadError, match=r"Row 2 .* --skip-rows"):
        load_graph(edges, nodes)
    dataset = load_graph(edges, nodes, skip_rows=1)
    assert (dataset.ids.to_list(), dataset.graph.edge_count) == (IDS, 2)


def test_skips_title_as_wide_as_the_edges():
    assert load_graph("Report,2024\n" + EDGES).ids.to_list() == IDS
    assert load_graph('"Best,2024\nann,bo\nbo,cy\n', skip_rows=1).ids.to_list() == IDS


@pytest.mark.parametrize("row", ["from,to,2\n", "\nfrom,to,2\n"])
@pytest.mark.parametrize("index", [0, 2])
def test_header_words_among_edges_are_data(row, index):
    rows = ["of,to,1\n", "of,in,3\n", "in,from,4\n"]
    rows.insert(index, row)
    assert get_edges(load_graph("".join(rows)))["from", "to"] == 2


@pytest.mark.parametrize(
    "text",
    [
        '"from" "to" "weight"\n"x" "a" "b" 3\n"y" "b" "c" 4\n',
        "from\tto\tweight\n1\ta\tb\t3\n2\tb\tc\t4\n",
    ],
)
def test_reads_row_names_without_header_cell(text):
    assert get_edges(load_graph(text)) == {("a", "b"): 3, ("b", "c"): 4}


def test_skips_group_names_and_units_around_header():
    dataset = load_table("Details,Values,\nname,mass,height\n,kg,-\na,50,1.5\nb,60,1.6\nc,70,1.7\n")
    assert dataset.table.cells.row(0, named=True) == {"name": "a", "mass": "50", "height": "1.5"}
    assert "table.csv: skipped 1 title row, 1 subheader row" in dataset.summary_lines


def test_ids_may_start_with_comment_markers():
    assert load_graph("from,to\n#a,#b\nc#,%d\n").ids.to_list() == ["#a", "#b", "c#", "%d"]
    assert load_graph("1,2\n", "#,gender\n1,F\n2,M\n").ids.to_list() == ["1", "2"]
    assert load_graph("1,2\n", "id,gender\n1,F\n2,M\n#N/A,F\n").ids[-1] == "#N/A"


def test_marker_among_integer_ids_starts_comment():
    dataset = load_graph("%made by hand\n1 2\n#some comment\n#7 8\n2 3\n")
    assert get_edges(dataset) == {("1", "2"): 1, ("2", "3"): 1}


@pytest.mark.parametrize(
    "footer", ["Source: school office", "Printed on Monday morning", "---", "Total,"]
)
def test_skips_footer(footer):
    with pytest.warns(FaircutWarning, match=f"Skipped the footer .*{footer[:5]}"):
        dataset = load_graph(f"{EDGES}{footer}\n", f"id,gender\n{ROWS}\n{footer}\n")
    assert (dataset.ids.to_list(), dataset.input_summary["skipped_rows"]) == (IDS, 2)


def test_skips_metadata_as_wide_as_the_table():
    rows = "".join(f"{index},{'FM'[index % 2]}\n" for index in range(8))
    with pytest.warns(FaircutWarning, match="'Count', 'Exported by'"):
        assert len(load_graph(None, f"id,gender\n{rows}\nCount,8\nExported by,Admin\n").ids) == 8
    assert load_graph(None, f"id,gender\n{rows}\nguest,F\n").ids[-1] == "guest"
    assert load_table("Report,Class\nYear,2020\n\nx,y\n1,2\n3,4\n").table.cells.columns == [
        "x",
        "y",
    ]


def test_keeps_last_row_that_may_be_a_node():
    with pytest.warns(FaircutWarning, match="'End' alone in a row"):
        assert load_graph(EDGES, f"id,gender\n{ROWS}End\n").ids[-1] == "End"
    assert load_graph(EDGES, f"id,gender\n{ROWS}Total,F\n").ids[-1] == "Total"
    assert load_graph("1,2\n", "id,gender\n1,F\n2,M\n3\n").ids[-1] == "3"
    assert load_graph("from,to\nsum,4\n4,5\nmean,4\n").graph.edge_count == 3


@pytest.mark.parametrize(("group", "groups"), [("F", ()), ("F", ("sex",)), ("1", ("sex",))])
def test_person_named_sum_is_not_a_total(group, groups):
    text = f"name,sex,age\nAnn,{group},9\nBo,M,8\nSum,{group},7\nTotal:,,24\nMean,,8\nSource: us\n"
    with pytest.warns(FaircutWarning, match="'Total:', 'Mean', 'Source: us'"):
        assert load_table(text, groups=groups, id="name").ids.to_list() == ["Ann", "Bo", "Sum"]


def test_skips_subtotals():
    text = (
        "Filter:;Sex;All\n\nsex;town;age;pay\nF;York;9;1\nF;Hull;8;2\nF Total;;17;3\n"
        "M;York;7;3\n#N/A;York;6;4\nSubtotal;;13;7\nSumme;;30;10\n"
    )
    with pytest.warns(FaircutWarning, match="Skipped"):
        dataset = load_table(text, groups=("sex",))
    assert (get_groups(dataset), dataset.input_summary["skipped_rows"]) == (
        ["F", "F", "M", None],
        4,
    )
    assert dataset.table.row_numbers.to_list() == [4, 5, 7, 8]


def test_rejects_table_whose_first_row_may_be_data():
    with pytest.raises(ReadError, match="--header or --no-header"):
        load_table("1.5,a\n2.5,b\n")
    assert load_table("1.5,a\n2.5,b\n", header=False).table.cells.columns == ["1", "2"]


SHEETS = {
    "Notes": [["Exported today"]],
    "Nodes": [["id", "gender"], ["ann", "F"], ["bo", "M"], ["cy", "F"]],
    "Edges": [["Title"], [], ["", "from", "to"], ["", "ann", "bo"], ["", "bo", "cy"]],
    "Old": [["from", "to"], ["ann", "cy"]],
}


def read_workbook(edges, nodes, group="gender"):
    save_file("book.xlsx", build_workbook(SHEETS))
    source = GraphSource(edges=edges, nodes=nodes, columns=NodeColumns(groups=(group,)))
    return read_graph(source, RunContext(1))


def test_selects_first_sheet_with_the_needed_columns():
    dataset = read_workbook("book.xlsx", "book.xlsx")
    assert get_edges(dataset) == {("ann", "bo"): 1, ("bo", "cy"): 1}
    assert {f"book.xlsx: read the sheet '{name}'" for name in ("Nodes", "Edges")} <= {
        *dataset.summary_lines
    }


def test_path_names_a_sheet():
    assert get_edges(read_workbook("book.xlsx::Old", "book.xlsx::nodes")) == {("ann", "cy"): 1}


@pytest.mark.parametrize(
    ("nodes", "group"), [("book.xlsx::People", "gender"), ("book.xlsx", "sex")]
)
def test_error_lists_the_sheets(nodes, group):
    with pytest.raises(ReadError, match="'Notes', 'Nodes', 'Edges', 'Old'"):
        read_workbook("book.xlsx", nodes, group)


def test_merged_cell_applies_to_every_row():
    rows = [[], [], ["", "id", "gender"], ["", "a"], ["", "b"], ["", "c", "M"]]
    content = build_workbook({"Class": rows}, [("A1:C1", "Title"), ("C4:C5", "F")])
    assert get_groups(load_table(content, ".xlsx", groups=("gender",))) == ["F", "F", "M"]


def test_workbook_keeps_ids_and_small_numbers():
    rows = [["id", "dose"], ["007", 1e-30], [7, 1.234], ["9007199254740993", 2]]
    dataset = load_table(build_workbook({"Doses": rows}), ".xlsx")
    assert dataset.ids.to_list() == ["007", "7", "9007199254740993"]
    assert (dataset.table.cells["dose"].to_list(), dataset.table.decimal) == (
        ["1e-30", "1.234", "2"],
        ".",
    )


def test_rejects_sheet_with_cell_in_far_corner():
    content = build_workbook({"Edges": [[1, 2]]}, [("XFC1048576:XFD1048576", "x")])
    with pytest.raises(ReadError, match="XFD1048576"):
        load_graph(content, suffix=".xlsx")


def test_reads_vectors_from_npy_and_parquet():
    vectors = np.arange(6, dtype=np.float32).reshape(3, 2)
    np.save(content := io.BytesIO(), vectors)
    nodes = save_file("nodes.csv", "id,gender\n" + ROWS)
    dataset = load_table(content.getvalue(), ".npy", nodes=nodes, groups=("gender",))
    assert (dataset.ids.to_list(), dataset.table.cells.rows()) == (IDS, [(0, 1), (2, 3), (4, 5)])
    pl.DataFrame({"id": IDS, "vector": vectors}).write_parquet(content := io.BytesIO())
    dataset = load_table(content.getvalue(), ".parquet")
    np.testing.assert_array_equal(dataset.table.cells["vector"], vectors)


def test_preview_shows_cells_with_their_row_numbers():
    path, arguments = save_file("book.xlsx", build_workbook(SHEETS)), (ReadOptions(), RunContext(1))
    preview = preview_table(f"{path}::Edges", *arguments)
    assert (list_sheets(path), preview.layout) == (list(SHEETS), "edge list")
    assert (preview.cells.to_dict(as_series=False), preview.row_numbers) == (
        {"from": ["ann", "bo"], "to": ["bo", "cy"]},
        [4, 5],
    )
    assert [is_graph_input(f"{path}::{name}", *arguments) for name in ("Edges", "Nodes")] == [
        True,
        False,
    ]
