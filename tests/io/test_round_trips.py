"""Random tables and graphs, written in random dialects and formats, read back equal."""

import csv
import gzip
import io

import networkx as nx
import numpy as np
import pytest
import scipy.io
from file_support import build_workbook, get_edges, get_groups, load_graph, load_table

from faircut.io import ReadError
from faircut.preprocessing.decimals import parse_decimals

ID_STYLES = ["{}", "{:03}", "p{}", "Zoë {}", "Lee, A{}", 'O"Neil{}', "a;b|{}", "#tag{}", "x\n{}"]


def encode_rows(rng, rows):
    """Return the suffix and the bytes of a table whose cells are text or floats."""
    rows = [[["Term 2"], []], [["Report", "spring"], []], [], []][rng.integers(4)] + rows
    if rng.random() < 0.15:
        return ".xlsx", build_workbook({"Notes": [["None"]], "Data": rows})
    delimiter, decimal = [(",", "."), (";", ","), ("\t", "."), ("\t", ","), ("|", "."), (" ", ".")][
        rng.integers(6)
    ]
    writer = csv.writer(
        text := io.StringIO(),
        delimiter=delimiter,
        quoting=int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        lineterminator=str(rng.choice(["\n", "\r\n"])),
    )
    for row in rows:
        writer.writerow(
            cell if isinstance(cell, str) else f"{cell:g}".replace(".", decimal) for cell in row
        )
    content = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return (".csv.gz", gzip.compress(content)) if rng.random() < 0.2 else (".csv", content)


def make_network(rng, styles):
    style = rng.choice(styles)
    graph = nx.connected_watts_strogatz_graph(rng.integers(6, 25), 4, 0.5, seed=rng)
    for _, _, attributes in graph.edges(data=True):
        attributes["weight"] = round(float(rng.uniform(1, 2000)), int(rng.integers(3)))
    return nx.relabel_nodes(graph, lambda node: style.format(node + 1))


def get_expected_edges(graph):
    return {tuple(sorted(pair)): weight for *pair, weight in graph.edges(data="weight")}


def test_tables_read_back_equal():
    for seed in range(100):
        rng = np.random.default_rng(seed)
        style, row_count = rng.choice(ID_STYLES), rng.choice([4, 30, 330])
        ids = [style.format(index) for index in range(row_count)]
        groups = rng.choice(["F", "M", "no answer"], row_count).tolist()
        values = rng.normal(0, 10.0 ** rng.integers(3), row_count).round(2).tolist()
        rows = [["id", "group", "value"], *zip(ids, groups, values, strict=True)]
        suffix, content = encode_rows(rng, rows)
        dataset = load_table(content, suffix, groups=("group",))
        assert (dataset.ids.to_list(), get_groups(dataset)) == (ids, groups), seed
        table = dataset.table
        assert parse_decimals(table.cells["value"], table.decimal == ",").tolist() == values, seed


def test_edge_lists_and_matrices_read_back_equal_or_are_rejected():
    rejections = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        graph = make_network(rng, ID_STYLES)
        edges, matrix = list(graph.edges(data="weight")), nx.to_numpy_array(graph).tolist()
        layouts = [
            edges,
            [("source", "target", "weight"), *edges],
            [("", "from", "to", "weight"), *((index, *edge) for index, edge in enumerate(edges))],
            [["", *graph], *([node, *row] for node, row in zip(graph, matrix, strict=True))],
            [list(graph), *matrix],
        ]
        suffix, content = encode_rows(rng, layouts[seed % len(layouts)])
        try:
            dataset = load_graph(content, None, suffix)
        except ReadError as error:
            rejections.append(str(error))
        else:
            assert get_edges(dataset) == get_expected_edges(graph), seed
    assert all("--" in message for message in rejections), rejections
    assert len(rejections) < 5, rejections


WRITERS = {
    ".graphml": nx.write_graphml,
    ".gexf": nx.write_gexf,
    ".gml": nx.write_gml,
    ".net": nx.write_pajek,
    ".edgelist": lambda graph, file: nx.write_edgelist(graph, file, delimiter="\t"),
    ".parquet": lambda graph, file: nx.to_pandas_edgelist(graph).to_parquet(file),
    ".csv": lambda graph, file: nx.to_pandas_adjacency(graph).to_csv(file),
    ".mtx": lambda graph, file: scipy.io.mmwrite(file, nx.to_scipy_sparse_array(graph)),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_graph_files_read_back_equal(suffix):
    for seed in range(6):
        graph = make_network(np.random.default_rng(seed), ID_STYLES[: 1 if suffix == ".mtx" else 5])
        WRITERS[suffix](graph, content := io.BytesIO())
        assert get_edges(load_graph(content.getvalue(), None, suffix)) == get_expected_edges(graph)
