"""Node files, and the files that refer to nodes by id."""

import numpy as np
import polars as pl
import pytest
from file_support import get_groups, load_graph, load_table, save_file

from faircut.core.errors import FaircutWarning, InputError
from faircut.io import (
    GraphSource,
    NodeColumns,
    ReadError,
    ReadOptions,
    read_graph,
    read_initial_labels,
    read_labeled_dataset,
    read_pairs,
)
from faircut.io.ids import IdIndex
from faircut.runtime.context import RunContext

NODES = "id,gender\nAnn,F\nBo,M\nCy,F\nDi,M\n"
IDS = pl.Series(["Ann", "Bo", "Cy", "Di"])


def test_index_numbers_ids_like_a_dict():
    rng, index, oracle = np.random.default_rng(0), IdIndex(), {}
    numbers = [*range(-5, 40), 2**25 - 1, 2**25, 2**53, 2**53 + 1]
    texts = [*map(str, numbers), "+1", "01", "-0", "1.0", *(f"long name {i}" for i in range(9999))]
    for pool, size in [(numbers, 40), (texts[:60], 99), (texts, 9000), (numbers, 40), (texts, 7)]:
        batch = rng.choice(pool, size=(size, 2))
        expected = [[oracle.setdefault(str(node), len(oracle)) for node in row] for row in batch]
        assert index.add_ids(*map(pl.Series, batch.T.tolist())).tolist() == expected
    assert index.get_ids().to_list() == list(oracle)


def test_merges_spellings_and_repeated_rows():
    dataset = load_graph("1,2\n", "id,gender\n1,f\n2,F\n3,F. \n7,Ｆ\n4,M\n1,F\n")
    assert get_groups(dataset) == ["F", "F", "F", "F", "M"]
    assert dataset.input_summary["merged_spellings"] == {"gender": {"F": ["F", "F.", "f", "Ｆ"]}}
    assert dataset.input_summary["repeated_node_rows"] == 1


def test_unlisted_ids_come_last_with_unknown_group():
    with pytest.warns(FaircutWarning, match="lacks 2 of the ids .*'ann', 'Ed'. If 'ann' is 'Ann'"):
        dataset = load_graph("from,to\nann,Bo\nCy,Ed\n", NODES)
    assert (dataset.ids[4:].to_list(), get_groups(dataset)[3:]) == (
        ["ann", "Ed"],
        ["M", None, None],
    )
    with pytest.raises(ReadError, match="Every node must be listed"):
        read_graph(
            GraphSource(edges="edges.csv", nodes="nodes.csv"), RunContext(1), allow_unlisted=False
        )


def test_rejects_several_ids_in_one_cell():
    with pytest.raises(InputError, match="several ids in one cell: 'Bo, Cy'"):
        load_graph('from,to\nAnn,"Bo, Cy"\nBo,Di\n', NODES)


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ("id,sex,age\n1,F,3\n", "no column 'gender'. Its columns are 'id', 'sex', 'age'"),
        ("1,F\n2,M\n", "add a header row"),
        ("id,gender,gender\n1,F,M\n", "2 columns named 'gender'"),
        ("id,gender\n", "no rows"),
        ("id,gender\n1,\n2,\n", "empty for every node"),
        ("id,gender\n1,F\n,M\n", "Row 3 .* no id"),
        ("gender,pupil\nF,1\n", "--id"),
        ("id,gender\n1,F\n2,M\n1,M\n", "id '1' .* 'F' in row 2 and 'M' in row 4"),
        ("id,gender\n001,F\n002,M\n", "edges have '1', '2'; the nodes have '001', '002'"),
        ("id,gender\n" + "".join(f"{i},{i}\n" for i in range(50)), "'gender' has 50 different"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_rejects_invalid_node_file(nodes, cause):
    with pytest.raises(InputError, match=cause):
        load_graph("1,2\n", nodes)


ROSTER = "name;class;score;size;x\nAnn;7A;1,5;2;1\nBo;;n/a;1.000;2\nCy;2.0;3;0,5;3\n"
ROLES = {"pin": "class", "covariates": ("score",), "sample_weight": "size", "groups": ()}


@pytest.mark.parametrize(
    "load", [lambda: load_graph(None, ROSTER, **ROLES), lambda: load_table(ROSTER, **ROLES)]
)
def test_reads_pins_covariates_and_sample_weights(load):
    nodes = load().nodes
    assert (nodes.pinned_labels, nodes.sample_weight.tolist()) == (
        ["7A", None, "2"],
        [2, 1000, 0.5],
    )
    np.testing.assert_array_equal(nodes.covariates["score"], [1.5, np.nan, 3])


def test_columns_with_a_role_are_not_features():
    assert set(load_table(ROSTER, **ROLES).table.excluded) == {"class", "score", "size"}


@pytest.mark.parametrize(("valid", "column"), [("n/a", "score"), ("1.000", "size")])
def test_error_locates_invalid_number(valid, column):
    with pytest.raises(ReadError, match="'good'") as error:
        load_graph(None, ROSTER.replace(valid, "good"), **ROLES)
    assert (error.value.row, error.value.column) == (3, column)


def load_pairs(text):
    return read_pairs(save_file("pairs.csv", text), IDS, ReadOptions(), RunContext(1)).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "Ann,Bo\nDi,Cy\n",
        "a,b\nAnn,Bo\nDi,Cy\n",
        "why,from,to\nx,Ann,Bo\n,Di,Cy\n",
        "Ann,Bo,twins\nDi,Cy,\n",
    ],
)
def test_reads_pairs(text):
    assert load_pairs(text) == [[0, 1], [3, 2]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ann,bo\nCy,Di\n", "Row 1 .* not in the data"),
        ("Anne,Bob\n", "Row 1 .* not in the data"),
        ("Ann,Bo,Cy\n", "third id"),
        ("from,to\nAnn,\n", "lacks one"),
    ],
)
def test_rejects_invalid_pairs(text, cause):
    with pytest.raises(ReadError, match=cause):
        load_pairs(text)


def test_initial_labels_allow_joined_and_departed_nodes():
    path = save_file("labels.csv", "id,cluster\nBo,7B\nEd,7A\nAnn,7A\nCy,\n")
    assert read_initial_labels(path, IDS, ReadOptions(), RunContext(1)) == (
        ["7A", "7B", None, None],
        ["Ed"],
    )


def load_labels(labels, nodes=NODES, edges=None):
    source = GraphSource(
        edges=edges and save_file("edges.csv", edges),
        nodes=nodes and save_file("nodes.csv", nodes),
        columns=NodeColumns(groups=("gender",)),
    )
    result = read_labeled_dataset(save_file("labels.csv", labels), source, None, RunContext(1))
    return [result.cluster_names[label] for label in result.labels], get_groups(result.dataset)


@pytest.mark.parametrize(
    "arguments",
    [
        ("id,cluster\nDi,b\nCy,b\nBo,a\nAnn,a\n",),
        ("Di,b\nCy,b\nBo,a\nAnn,a\n", NODES, "from,to\nAnn,Bo\n"),
        ("name,gender,segment\nAnn,F,a\nBo,M,a\nCy,F,b\nDi,M,b\n", None),
        ("id,cluster\n2,a\n1,a\n3,b\n4,b\n", "gender,age\nF,1\nM,1\nF,2\nM,2\n"),
        ("id,cluster\nx,a\nx,a\nx,b\ny,b\n", "id,gender\nx,F\nx,M\nx,F\ny,M\n"),
        ("id,cluster\n'=1+1,a\nBo,a\nCy,b\nDi,b\n", NODES.replace("Ann", "=1+1")),
    ],
)
def test_matches_labels_to_nodes(arguments):
    assert load_labels(*arguments) == (list("aabb"), list("FMFM"))


@pytest.mark.parametrize("last_row", ["", "Di,\n", "Di,NA\n"])
def test_rejects_node_without_label(last_row):
    with pytest.raises(ReadError, match="empty cluster for 'Di'" if last_row else "4 nodes: 'Di'"):
        load_labels(f"id,cluster\nAnn,0\nBo,0\nCy,1\n{last_row}")
