"""Edge lists, surveys and matrices."""

import io

import polars as pl
import pytest
from file_support import get_edges, get_groups, get_matrix, load_graph

from faircut.core.errors import FaircutWarning, InputError

NODES = "id,gender\nAnn,F\nBo,M\nCy,F\nDi,M\n"
TRIANGLE = [[0, 1, 1, 0], [1, 0, 1, 0], [1, 1, 0, 0], [0, 0, 0, 0]]


@pytest.mark.parametrize("header", ["", "a,b\n", "# FromNodeId,ToNodeId\n", "Friends\n"])
@pytest.mark.parametrize("delimiter", [",", " ", "\t"])
def test_header_is_optional(header, delimiter):
    dataset = load_graph((header + "1,2\n3,4\n").replace(",", delimiter))
    assert get_edges(dataset) == {("1", "2"): 1, ("3", "4"): 1}


def test_other_ids_determine_whether_first_row_is_an_edge():
    assert load_graph("ann,bo,2\nbo,cy,1\n").input_summary["weight_column"] == "column 3"
    text = "ann,bo\ncy,di\n"
    assert load_graph(text, "id,gender\ncy,F\ndi,M\n").graph.edge_count == 1
    assert load_graph(text, "id,gender\nann,F\nbo,F\ncy,F\ndi,M\n").graph.edge_count == 2
    assert [load_graph(text, header=header).graph.edge_count for header in (True, False)] == [1, 2]
    with pytest.raises(InputError, match="--header or --no-header"):
        load_graph(text)


def test_selects_columns_by_name():
    text = "when,b,a,calls\n2020,1,2,3\n2021,2,3,6\n2022,2,3,1\n"
    dataset = load_graph(text, source="a", target="b", weight="Calls")
    assert get_edges(dataset) == {("1", "2"): 3, ("2", "3"): 7}
    with pytest.warns(FaircutWarning, match="'when', 'calls' with --weight"):
        load_graph(text, source="a", target="b")


def test_repeated_rows_are_summed_unless_unweighted():
    text = "1,2\n1,2\n2,1\n2,3\n"
    assert get_edges(dataset := load_graph(text)) == {("1", "2"): 2, ("2", "3"): 1}
    assert "weights from repeated rows" in dataset.summary_lines[0]
    dataset = load_graph(text.replace("\n", ",5\n"), unweighted=True)
    assert get_edges(dataset) == {("1", "2"): 1, ("2", "3"): 1}


@pytest.mark.parametrize("dtype", [pl.Int64, pl.UInt8, pl.Float64, pl.String])
@pytest.mark.parametrize("suffix", [".parquet", ".xlsx", ".csv"])
def test_stored_numbers_match_text_ids(dtype, suffix):
    frame = pl.DataFrame({"from": [10, 2], "to": [2, 3]}).cast(dtype)
    writers = {".parquet": frame.write_parquet, ".xlsx": frame.write_excel, ".csv": frame.write_csv}
    writers[suffix](content := io.BytesIO())
    dataset = load_graph(content.getvalue(), "id,gender\n3,F\n2,M\n10,F\n", suffix)
    assert get_edges(dataset) == {("2", "3"): 1, ("10", "2"): 1}


def test_keeps_float_ids_that_are_spelled_alike_everywhere():
    assert load_graph("from,to\n1.0,2.0\n2.0,3.0\n").ids.to_list() == ["1.0", "2.0", "3.0"]
    assert load_graph("from,to\n7,7.0\n7.0,007\n").ids.to_list() == ["7", "7.0", "007"]


def test_warns_of_ids_that_differ_only_in_case():
    with pytest.warns(FaircutWarning, match="'ann', 'Ann'"):
        assert load_graph("from,to\nAnn,Bo\nBo,ann\n").graph.node_count == 3


@pytest.mark.parametrize("text", ['"V1" "V2"\n"1" 1 2\n"2" 2 3\n', ",0,1\n0,1,2\n1,2,3\n"])
def test_index_of_data_frame_is_not_an_endpoint(text):
    assert get_edges(load_graph(text)) == {("1", "2"): 1, ("2", "3"): 1}


def test_unix_times_are_not_weights():
    with pytest.warns(FaircutWarning, match="Unix times"):
        dataset = load_graph("1 2 1082040961\n1 2 1082155839\n2 3 1082414391\n")
    assert get_edges(dataset) == {("1", "2"): 2, ("2", "3"): 1}


def test_reads_konect():
    dataset = load_graph(
        "% asym positive\n% 2 3 3\n1\t2 4 1082040961\n2\t3 1 1082155839\n", suffix=".x"
    )
    assert get_edges(dataset) == {("1", "2"): 4, ("2", "3"): 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("# nothing\n", "only comments"),
        ("source,target\n", "no edges"),
        ("1,1\n2,2\n", "no edges"),
        ("1\n2\n", "one column"),
        ("from,to\n1,2\n\n3\n", "Row 4 .* lacks one endpoint"),
        ("from,to\n1,2\n3,4,5\n", "Row 3 .* more cells"),
        ("from,to\n" + "1,2\n" * 3000 + "3,4,,6\n", "Row 3002 .* more cells"),
        ("1 2\n3 4 5\n", "Row 2 .* more cells"),
        ('from,to\n"1,2\n3,4\n', "Row 2 .* quotation mark"),
        ("from,to,weight\n1,2,1\n2,3,\n", "Row 3 .* no weight"),
        *(
            (f"# note\nfrom,to,weight\n1,2,1\n2,3,{weight}\n", f"Row 4 .* weight '{weight}'")
            for weight in ("-1", "NaN", "inf", "heavy")
        ),
        ("1 2 0,5\n2 3 1,5\n", "--delimiter"),
        ("id,a,b\n1,2,3\n", "--source and --target"),
        ("match,player 1,player 2\nm1,Ann,Bo\nm2,Cy,Di\n", "--source and --target"),
        ("name,gender,friend\nAnn,F,Bo\nBo,M,Ann\n", "--choice"),
        ("name,like 1,like 2,avoid 1,avoid 2\nAnn,Bo,,Cy,\nBo,Ann,Cy,,\nCy,Bo,,Ann,\n", "--choice"),
        ("% bip unweighted\n1 1\n1 2\n", "bipartite"),
        ("1 2 3 5\n2 3\n3 4 5\n4 5\n", "adjacency list"),
        (",a,b,c,d\na,0,1,1,0\nb,1,0,0,1\nc,1,0,0,1\ne,0,1,1,0\n", "matrix"),
        ("4 5\n1 2\n2 3\n3 4\n1 3\n2 4\n", "numbers of nodes and edges"),
        ("from,to\nof,to\nof,from\n", "--header or --no-header"),
        ("pupil,best,other\n" + "".join(f"{i},{i % 3 + 1},4\n" for i in range(1, 9)), "--choice"),
        ("name,a,b,c,d\nx,0,1,1,0\ny,1,0,0,1\n", "square matrix"),
        (bytes(range(256)) * 4, "not text"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_rejects_invalid_edge_list(text, cause):
    with pytest.raises(InputError, match=cause):
        load_graph(text)


@pytest.mark.parametrize(
    "text",
    [
        "pupil,friend 1,friend 2\nAnn,Bo,Cy\nBo,,Cy\nCy,Ann,\nDi,,\n",
        "Name;1st choice;2nd choice;Remark\nAnn;Bo;Cy;new\nBo;Cy;Cy;\n",
        "time,name,gender,friend 1,friend 2\n9:00,Ann,F,Bo,Cy\n9:01,Bo,M,Cy,\n9:02,Cy,F,,\n",
        ",Ann,Bo,Cy,Di\nAnn,0,1,1,0\nBo,1,0,1,0\nCy,1,1,0,0\nDi,0,0,0,0\n",
        "name;Di;Cy;Bo;Ann\nAnn;;1;1;-\nBo;0,0;1;-;\nCy;;-;;\nDi;-;;;\n",
        "pupil,friend1,friend2\nAnn,Bo,Cy\nBo,NA,Cy\nCy,Ann,-\n",
        ",Ann,Bo,Cy,Di\nAnn,NA,True,True,0\nBo,1,NA,1,0\nCy,1,1,NA,0\nDi,0,0,False,NA\n",
        "friend 2,friend 1,name\nCy,Bo,Ann\nCy,,Bo\n,Ann,Cy\n",
        ",Ann,Bo,Cy,Di,note\nAnn,0,1,1,0,x\nBo,1,0,1,0,\nCy,1,1,0,0,\nDi,0,0,0,0,\n",
        "Ann,Bo,Cy,Di\n0,1,1,0\n1,0,1,0\n1,1,0,0\n0,0,0,0\n",
        '"Ann" "Bo" "Cy" "Di"\n"Ann" 0 1 1 0\n"Bo" 1 0 1 0\n"Cy" 1 1 0 0\n"Di" 0 0 0 0\n',
    ],
)
def test_reads_one_row_per_node(text):
    assert get_matrix(load_graph(text, NODES)).tolist() == TRIANGLE


@pytest.mark.parametrize(
    "header",
    ["", "1,2,3,4\n"],
)
def test_reads_matrix_without_row_labels(header):
    dataset = load_graph(header + "0,1,1,0\n1,0,1,0\n1,1,0,0\n0,0,0,0\n")
    assert (dataset.ids.to_list(), get_matrix(dataset).tolist()) == (list("1234"), TRIANGLE)


@pytest.mark.parametrize("header", [",3,1,2", '"","X3","X1","X2"'])
def test_matrix_keeps_weights_and_isolated_nodes(header):
    dataset = load_graph(f"{header}\n1,2,0,0\n2,0,0,0\n3,0,2,0\n")
    assert (dataset.ids.to_list(), get_edges(dataset)) == (["1", "2", "3"], {("1", "3"): 2})


@pytest.mark.parametrize("has_total_column", [False, True])
@pytest.mark.parametrize("footer", ["Source: us\n", "Total,2,2,2,0\n", "Total,2,2,2,0\n* 2024"])
def test_skips_margins_of_matrix(has_total_column, footer):
    rows = [",Ann,Bo,Cy,Di", "Ann,0,1,1,0", "Bo,1,0,1,0", "Cy,1,1,0,0", "Di,0,0,0,0"]
    totals = [",Total", ",2", ",2", ",2", ",0"] if has_total_column else [""] * 5
    text = "".join(f"{row}{total}\n" for row, total in zip(rows, totals, strict=True))
    with pytest.warns(FaircutWarning, match="Skipped the footer"):
        assert get_matrix(load_graph(text + footer)).tolist() == TRIANGLE


def test_edge_list_that_starts_like_matrix_is_an_edge_list():
    graph = load_graph("0,1,2,3\n1,2,1,3\n2,3,1,3\n3,4,1,3\n4,5,1,3\n").graph
    assert (graph.node_count, graph.edge_count) == (6, 5)


def test_rejects_distance_matrix():
    points = [0, 1, 2, 10, 11, 12, 20, 21]
    with pytest.raises(InputError, match="distance matrix"):
        load_graph("".join(",".join(str(abs(a - b)) for b in points) + "\n" for a in points))


@pytest.mark.parametrize("options", [{}, {"choices": ("friend 1", "Friend 2")}])
def test_survey_is_directed_and_serves_as_node_file(options):
    text = "pupil,gender,friend 1,friend 2\n1,F,2,3.0\n2,M,1,\n3,F,,\n"
    dataset = load_graph(text, groups=("gender",), **options)
    assert dataset.nodes.choices.toarray().tolist() == [[0, 1, 1], [1, 0, 0], [0, 0, 0]]
    assert get_groups(dataset) == ["F", "M", "F"]


@pytest.mark.parametrize(
    "options", [{"groups": ("gender",)}, {"choices": ("friend 1", "friend 2")}]
)
def test_roster_rejects_unknown_choice(options):
    text = "name,gender,friend 1,friend 2\nAnn Fox,F,Bo,Cy\nBo,M,Cy,Anne Fox\nCy,F,Bo,\n"
    with pytest.raises(InputError, match=r"'Anne Fox'.* 'Ann Fox'") as error:
        load_graph(text, **options)
    assert (error.value.row, error.value.column) == (3, "friend 2")
    with pytest.warns(FaircutWarning, match="'Anne Fox'"):
        assert len(load_graph(text).ids) == 4


def test_edge_list_is_directed_on_request():
    assert load_graph("1,2\n3,2\n").nodes.choices is None
    choices = load_graph("1,2\n3,2\n", directed=True).nodes.choices
    assert choices.toarray().tolist() == [[0, 1, 0], [0, 0, 0], [0, 1, 0]]
