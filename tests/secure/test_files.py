"""A member's own files: validation against the study, encoding, and `faircut secure local`."""

from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
from secure.consortium import Consortium, read_text_output, run_command
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from faircut import InputError, RunContext, io, secure
from faircut.secure.channel.tls import Purpose
from faircut.secure.study.files import load_member_data
from faircut.secure.study.packets import create_packets

PARTIES = "study --party a.card --party b.card --party c.card -o s.json -k 3"
LOCAL = (
    "local --edges a-edges.csv --edges d-edges.csv --nodes a-nodes.csv --group sex -k 3 -o o.csv"
)


@pytest.fixture(autouse=True)
def consortium(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Consortium(tmp_path, "abcd").split_graph("ad")


def load_data(study, index, files):
    return load_member_data(study, study.members[index], files, RunContext())[1]


@pytest.mark.parametrize(
    ("name", "modify", "message"),
    [
        ("a-nodes", lambda x: pd.concat([x, x[:1].assign(id="other")]), "91 ids"),
        ("a-edges", lambda x: x.replace("n1", "zed"), "'zed'"),
        ("a-edges", lambda x: pd.concat([x, pd.read_csv("d-edges.csv")]), "allows a 500"),
        ("a-edges", lambda x: x.assign(weight=2), "--unweighted"),
        ("a-edges", lambda x: pd.concat([x, x[:1]]), "repeated edges that add up"),
    ],
)
def test_rejects_files_that_do_not_match_the_study(consortium, name, modify, message):
    consortium.write_table(name, modify(pd.read_csv(f"{name}.csv")))
    line = "check study.json --key a.key --nodes a-nodes.csv --edges a-edges.csv"
    assert message in read_text_output(line, 2)


def test_rejects_a_different_roster(consortium):
    consortium.write_table("c-nodes", pd.read_csv("c-nodes.csv").replace("n1", "n01"))
    line = "check study.json --key c.key --nodes c-nodes.csv --group sex"
    assert "not those of the study's roster" in read_text_output(line, 2)


def test_rejects_more_ids_than_the_cap_and_a_wrong_number_of_attributes():
    run_command(
        f"{PARTIES} --edges a=600 --ids a=89 --ids b=90 --groups b=2 --groups b=2 --labels-to b"
    )
    assert "allows a 89" in read_text_output("check s.json --key a.key --edges a-edges.csv", 2)
    line = "check s.json --key b.key --nodes b-nodes.csv --group sex"
    assert "expects 2 distinct --group" in read_text_output(line, 2)


def test_weights_must_lie_within_the_public_range(consortium):
    study, edges = (
        msgspec.structs.replace(consortium.study, max_weight=5),
        pd.read_csv("a-edges.csv"),
    )
    for weight in (5.01, 0.001):
        consortium.write_table("a-edges", edges.assign(weight=weight))
        with pytest.raises(InputError, match="must lie between"):
            secure.check(study, "a.key", consortium.files["a"])


def test_repeated_edges_add_up_per_direction(consortium):
    study, files = msgspec.structs.replace(consortium.study, max_weight=8), consortium.files["a"]
    edges = pd.read_csv("a-edges.csv")
    reverse = edges.rename(columns={"source": "target", "target": "source"})
    parts = [edges.assign(weight=3), edges.assign(weight=1), reverse.assign(weight=2)]
    consortium.write_table("a-edges", pd.concat(parts))
    assert load_data(study, 0, files).weights.tolist() == [2**17 + 1] * len(edges)
    unweighted = replace(files, edge_columns=io.EdgeColumns(unweighted=True))
    assert load_data(consortium.study, 0, unweighted).endpoints.shape == (2, len(edges))


def test_no_party_gets_a_complete_route_or_all_summands(consortium):
    study = msgspec.structs.replace(consortium.study, max_weight=1)
    for sender, name in ((0, "a"), (2, "c"), (3, "d")):
        data = load_data(study, sender, consortium.files[name])
        packets, fresh = (
            create_packets(study, sender, data, Purpose.UPLOAD_DATA) for _ in range(2)
        )
        keys = set().union(*packets)
        for party in {0, 1, 2} - {sender}:
            withheld = keys - packets[party].keys()
            assert {(x.name, x.step) for x in withheld} == {(x.name, x.step) for x in keys}
            assert all((packets[party][x] == fresh[party][x]).mean() < 0.05 for x in fresh[party])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"x": ["1", "2", "3", "11"]}, "Row 5 of t.csv has 11"),
        ({"x": ["1", "2", "3", "many"]}, "'many'"),
        ({"x": [0, 0, 0, 1e-11]}, "differ too little"),
        ({"sex": list("FMFX")}, "'X'"),
    ],
)
def test_rejects_cells_that_do_not_match_the_study(consortium, cells, message):
    run_command(f"{PARTIES} --rows a=4 --rows b=40 --number x=10 --group-names F,M")
    consortium.write_table("t", pd.DataFrame({"x": [4, 2, 3, 9], "sex": list("FMFM")} | cells))
    assert message in read_text_output("check s.json --key a.key --table t.csv --group sex", 2)


def test_encodes_two_attributes_by_name_in_a_split_by_rows(consortium):
    run_command(
        f"{PARTIES} --rows a=3 --rows b=40 --number x --group-names F,M --group-names old,young"
    )
    table = pd.DataFrame({"x": [4, 2, 3], "sex": ["m", None, "M"], "age": ["young", "old", None]})
    files = secure.Files(table=consortium.write_table("t", table), group=["sex", "age"])
    groups = load_data(secure.read_study("s.json"), 0, files).groups
    assert groups.astype(int).tolist() == [[0, 0, 0], [1, 0, 1], [0, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize("original", ["no", "yes", "YES ", None])
@pytest.mark.parametrize("others", [["yes", None, "no"], ["yes", None]])
@pytest.mark.filterwarnings("ignore:The smallest")
def test_neighboring_files_differ_in_one_encoded_column_or_are_rejected(
    consortium, original, others
):
    run_command(f"{PARTIES} --edges a=600 --ids a=4000 --ids b=4000 --groups b=2")
    study, encoded = secure.read_study("s.json"), []
    for value in (original, "no"):
        nodes = pd.DataFrame({"id": range(61), "group": [value, *(others * 30)[:60]]})
        files = secure.Files(nodes=consortium.write_table("t", nodes), group="group")
        if "no" in (value, *others):
            encoded.append(load_data(study, 1, files).groups)
        else:
            with pytest.raises(InputError, match="exactly the study's 2 groups"):
                load_data(study, 1, files)
    assert np.array_equal(encoded[0][:, 1:], encoded[-1][:, 1:])
    assert not encoded[-1][:, 2].any()


def test_split_by_columns_rejects_repeated_ids(consortium):
    run_command(f"{PARTIES} --nodes a-nodes.csv --number x@a --labels-to a")
    consortium.write_table("t", pd.DataFrame({"id": ["n1", "n2", "n1"], "x": [1, 5, 3]}))
    assert "repeats 1 ids: 'n1'" in read_text_output("check s.json --key a.key --table t.csv", 2)


def test_local_runs_a_weighted_graph(consortium):
    consortium.write_table("a-edges", pd.read_csv("a-edges.csv").assign(weight=1e3))
    consortium.write_table("d-edges", pd.read_csv("d-edges.csv").assign(weight=700))
    assert "sees everything" in run_command(LOCAL).stderr
    labels = pd.read_csv("o.csv")
    assert labels["id"].equals(pd.read_csv("a-nodes.csv")["id"])
    assert adjusted_rand_score(consortium.expected[labels["id"]], labels["cluster"]) == 1


def test_local_withholds_labels_without_convergence():
    Path("o.csv").write_text("earlier")
    assert "No labels were opened" in run_command(f"{LOCAL} --max-products 2", 4).stderr
    assert Path("o.csv").read_text() == "earlier"


def test_local_refuses_both_leaks_by_default(consortium):
    """The recipient would hold the other columns, or the edges but not the groups."""
    nodes = pd.read_csv("a-nodes.csv")[["id"]]
    consortium.write_table("a", nodes.assign(age=np.arange(90) % 40))
    consortium.write_table("b", nodes.assign(income=["low", "low", "high"] * 30))
    line = "local --table a.csv --table b.csv -k 2 -o o.csv"
    assert "requires --labels-to" in read_text_output(line, 2)
    assert "--group-privacy none" in read_text_output(f"{LOCAL} --labels-to a-edges.csv", 2)
    assert not Path("o.csv").exists()


@pytest.mark.parametrize("split", ["rows", "columns", "ids"])
def test_local_runs_a_table(consortium, split):
    points, blobs = make_blobs(80, 4, centers=9 * np.eye(4)[:2] + 9 * np.eye(4)[2:], random_state=0)
    table = pd.DataFrame(points * [1e-9, 1, 1e12, 1], columns=list("wxyz")).assign(sex=[0, 1] * 40)
    for index, name in enumerate("wxyz"):
        columns = table[[name, "sex"][: 1 + index // 3]].rename_axis("id").reset_index()
        columns = columns.drop(index=[index] if split == "ids" else [])[:: 1 - index % 2 * 2]
        consortium.write_table(name, table[20 * index :][:20] if split == "rows" else columns)
    line = "local --table w.csv --table x.csv --table y.csv --table z.csv --group sex -k 2 -o o.csv"
    run_command(line + " --match-ids" * (split == "ids"))
    labels = pd.read_csv("o.csv")
    # With private matching, the holder of the groups receives only the labels of its own ids.
    assert len(labels) == 80 - (split == "ids")
    labels = labels[labels["id"] > 3]  # the earlier rows may have a missing value
    assert adjusted_rand_score(blobs[labels["id"] - (split == "rows")], labels["cluster"]) == 1
