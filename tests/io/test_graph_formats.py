"""Graph files, as networkx, SciPy and other tools write them."""

import gzip
import io

import networkx as nx
import numpy as np
import pytest
import scipy.io
from file_support import get_edges, get_groups, get_matrix, load_graph
from scipy import sparse

from faircut.core.errors import FaircutWarning, InputError

IDS = ["007", "7", "Zoë Li", "isolated"]
MATRIX = np.array([[0, 2, 1e-5, 0], [2, 0, 1, 0], [1e-5, 1, 0, 0], [0, 0, 0, 0]])
WRITERS = {
    ".graphml": nx.write_graphml,
    ".gexf": nx.write_gexf,
    ".gml": nx.write_gml,
    ".net": nx.write_pajek,
}
BANNER = "%%MatrixMarket matrix coordinate real general\n"
PATH_EDGES = {("1", "2"): 1, ("2", "3"): 4}


def encode_matrix(suffix, matrix):
    (sparse.save_npz if suffix == ".npz" else scipy.io.mmwrite)(content := io.BytesIO(), matrix)
    return content.getvalue()


@pytest.mark.parametrize("graph_type", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("suffix", WRITERS)
def test_reads_nodes_attributes_and_weights(suffix, graph_type):
    graph = nx.from_numpy_array(MATRIX, nodelist=IDS, create_using=graph_type)
    nx.set_node_attributes(graph, {"007": "F", "7": "M", "isolated": "f"}, "gender")
    WRITERS[suffix](graph, content := io.BytesIO())
    dataset = load_graph(
        gzip.compress(content.getvalue()), None, f"{suffix}.gz", groups=("Gender",), directed=True
    )
    assert (dataset.ids.to_list(), get_groups(dataset)) == (IDS, ["F", "M", None, "F"])
    assert get_matrix(dataset) == pytest.approx(MATRIX)
    assert (dataset.nodes.choices.toarray() == (MATRIX > 0)).all()

    nodes = "id,gender\nisolated,a\nZoë Li,b\n7,a\n007,b\n"
    dataset = load_graph(content.getvalue(), nodes, suffix, unweighted=True)
    assert (dataset.ids.to_list(), get_groups(dataset)) == (IDS[::-1], list("abab"))
    assert (get_matrix(dataset) == (MATRIX[::-1, ::-1] > 0)).all()


@pytest.mark.parametrize(("suffix", "ids"), [(".mtx", "1234"), (".npz", "0123")])
def test_matches_matrix_rows_by_number_or_in_order(suffix, ids):
    content = encode_matrix(suffix, sparse.coo_array(MATRIX))
    assert load_graph(content, None, suffix).ids.to_list() == list(ids)
    for node_ids in ("4321", "3210"):
        dataset = load_graph(content, "id\n" + "\n".join(node_ids), suffix, groups=())
        assert get_matrix(dataset) == pytest.approx(MATRIX[::-1, ::-1])
    with pytest.warns(FaircutWarning, match="in order"):
        dataset = load_graph(content, "id\nd\nc\nb\na\n", suffix, groups=())
    assert get_matrix(dataset) == pytest.approx(MATRIX)
    with pytest.raises(InputError, match=r"3 nodes, but .* 4 rows"):
        load_graph(content, "id\n1\n2\n3\n", suffix, groups=())


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
@pytest.mark.parametrize("select", [np.asarray, np.triu])
@pytest.mark.parametrize(
    ("suffix", "convert"),
    [(".mtx", np.asarray), (".mtx", sparse.coo_array), (".npz", sparse.csr_array)],
)
def test_reads_matrix_of_any_numeric_type(suffix, convert, select, dtype):
    matrix = np.ceil(MATRIX).astype(dtype)
    dataset = load_graph(encode_matrix(suffix, convert(select(matrix))), None, suffix)
    assert get_matrix(dataset) == pytest.approx(matrix)


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".mtx", f"{BANNER}% note\n\n3 3 2\n  1\t2  1.0D+00\n\n3 2 4e0"),
        (
            ".gml",
            'Creator "x" graph [ node [ id 1 ] node [ id 2 graphics [ x 1 ] ] node [ id 3 ] # '
            "note\n"
            "edge [ source 1 target 2 ] edge [ source 2 target 3 value 1e+00 ] edge [ source 2 "
            "target 3 value 3 ] ]",
        ),
        (
            ".gml",
            'graph [ node [ id 0 name "1" ] node [ id 1 name "2" ] node [ id 2 name "3" ] edge [ '
            "source 0 target 1 ] edge [ source 1 target 2 weight 4 ] ]",
        ),
        (
            ".net",
            '% note\n*Vertices 3\n1 "1" 0.1 0.2 ic Red\n\n*Arcs :1 "x"\n1 2 c Blue\n*Edges\n'
            "2 3 4\n",
        ),
        (".net", "*Vertices 3\n*Edgeslist\n2 1 3 3 3 3\n"),
        (".txt", f"{BANNER}3 3 2\n1 2 1\n3 2 4\n"),
        (".paj", "*Vertices 3\n*Matrix\n0 1 0\n0 0 4\n0 0.0 0\n"),
        (".graph", "% note\n4 2 1\n2 1\n1 1 3 4\n2 4\n\n"),
        (".metis", "3 2 011 2\n5 6 2 1\n7 8 1 1 3 4\n9 9 2 4\n"),
        (".adjlist", "# note\n1 2\n2 3 3 3 3\n3\n"),
        (".edgelist", "1 2 {}\n2 3 {'color': 'red, dark', 'weight': np.float64(4.0)}\n"),
        (
            ".graphml",
            '<graphml><key id="w" for="edge" attr.name="weight"><default>4</default></key><graph>'
            '<node id="1"><graph><node id="2"/><node id="3"/><edge source="2" target="3"/></graph>'
            '</node><edge source="1" target="2"><data key="w">1</data></edge></graph></graphml>',
        ),
    ],
    ids=lambda value: value[:24],
)
def test_reads_format_variants(suffix, text):
    assert get_edges(load_graph(text, None, suffix)) == PATH_EDGES


def test_node_file_selects_the_attribute_that_holds_its_ids():
    text = (
        '<gexf><graph><nodes><node id="a" label="Ann"/><node id="b" label="Bo"/></nodes>'
        '<edges><edge source="a" target="b"/></edges></graph></gexf>'
    )
    assert get_edges(load_graph(text, None, ".gexf", id="label")) == {("Ann", "Bo"): 1}
    for ids in (("Ann", "Bo"), ("a", "b")):
        assert get_edges(load_graph(text, "id,gender\n{},F\n{},M\n".format(*ids), ".gexf")) == {
            ids: 1
        }


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        (".npz", encode_matrix(".npz", sparse.csr_array(np.ones((2, 3)))), "square"),
        (".mtx", BANNER + "2 2 1\n2 1 -1\n", "between '2' and '1'"),
        (".mtx", BANNER + "2000000000 2000000000 1\n1 2 1\n", "declares 2,000,000,000 nodes"),
        (".mtx", BANNER + "2 2 2\n1 2 1\n", "declares 2 entries"),
        (".mtx", BANNER + "2 2 1\n1 2 1,5\n", "1,5"),
        (".mtx", BANNER + "2 2 1\n1 2 1 7\n", "more fields"),
        (".mtx", BANNER + "2 2 1\n0 1 1\n", "outside the range"),
        (".net", '*Vertices 3\n1 "a"\n2 "b"\n3 "a"\n*Edges\n1 2\n', "label of its own"),
        (".net", "*Vertices 2\n*Edges\n1 3\n", "undeclared nodes '3'"),
        (".net", "*Vertices 2\n*Edges\n1 2 3 4\n", "line 3"),
        (".net", "*Vertices 2\n*Edges\n1 2 0,5\n", "not a finite"),
        (".net", "*Vertices 2\n*Partition\n", r"\*Partition"),
        (".gml", "graph [ node [ id 1 ] ]", "no edges"),
        (".gml", "graph [ node [ id 1 ] node [ id 1 ] ]", "several nodes"),
        (".gml", "graph [ edge [ weight 1,5 ] ]", "'1,5'"),
        (".gml", "graph [ node [ id 1 ]", "complete"),
        (".graphml", "<graphml><graph><hyperedge/></graph></graphml>", "hyperedge"),
        (".graphml", "<graphml><graph/><graph/></graphml>", "exactly one graph"),
        (".graph", "3 1\n2\n3\n\n", "both of its nodes"),
        (".graph", "1 2\n2 3\n3 1\n", "METIS header"),
        *((suffix, "a,b\n1,2\n", "Cannot read") for suffix in (*WRITERS, ".mtx", ".npz", ".graph")),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "",
)
def test_rejects_invalid_graph_file(suffix, content, cause):
    with pytest.raises(InputError, match=cause):
        load_graph(content, None, suffix)
