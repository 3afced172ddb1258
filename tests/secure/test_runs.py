"""Complete runs over TLS on loopback."""

import json
import os
import sys
import tempfile
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pandas as pd
import pytest
from secure.consortium import Consortium
from secure.simulation import is_uniform

from faircut import RunContext, io, secure
from faircut.core.errors import FaircutWarning, InputError
from faircut.secure.arithmetic.replicated import ReplicatedArithmetic
from faircut.secure.channel.frames import Mesh
from faircut.secure.study.server import TAG_BYTES


def assert_forecast_matches(study, results):
    facts = [result.facts for result in results.values()]
    forecast = next(x for x in secure.estimate(study) if x.n_products == facts[0].n_products)
    assert forecast.traffic == pytest.approx(sum(each.bytes_sent for each in facts), rel=0.05)
    assert forecast.rounds == pytest.approx(facts[0].rounds, rel=0.1)


def test_runs_with_two_owners_and_a_neutral_party(tmp_path, monkeypatch):
    consortium = Consortium(tmp_path).split_graph("ab", "b")
    consortium.files["c"] = None
    output, receipt = tmp_path / "labels.xlsx", tmp_path / "receipt.json"
    output.touch(0o644)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "nonexistent"))
    results = consortium.run_members(a={"output": output, "receipt": receipt})
    assert results["c"].labels is None
    assert consortium.score_labels(results["a"], results["b"]) == 1
    written = io.preview_table(str(output), io.ReadOptions(), RunContext()).cells
    assert written["id"].to_list() == pd.read_csv(consortium.files["a"].nodes)["id"].tolist()
    assert written["cluster"].cast(int).to_list() == results["a"].labels.tolist()
    assert json.loads(receipt.read_text()).keys() == {
        *("format", "version", "study", "member", "members", "finished", "labels_received"),
        *("converged", "n_products", "bounds_met", "bytes_sent", "bytes_received", "rounds"),
        "seconds",
    }
    if os.name == "posix":
        assert [path.stat().st_mode & 0o777 for path in (output, receipt)] == [0o600, 0o600]
    assert_forecast_matches(consortium.study, results)


def test_members_supply_and_collect_in_separate_calls(tmp_path):
    consortium = Consortium(tmp_path, "abcde").split_graph("ade", "e", labels_to=["d"])
    with ThreadPoolExecutor(1) as pool:
        parties = pool.submit(consortium.run_members, "abc")
        for name in "dde":  # a second upload replaces the first
            assert consortium.run_member(name, stage="supply").labels is None
        consortium.files["d"] = secure.Files(nodes=consortium.files["d"].nodes)
        assert consortium.score_labels(consortium.run_member("d", stage="collect")) == 1
    assert all(result.labels is None for result in parties.result().values())


def test_warns_of_uncollected_labels(tmp_path):
    consortium = Consortium(tmp_path, "abcd").split_graph(labels_to=["a", "d"], min_balance=None)
    with pytest.warns(FaircutWarning, match="d did not collect"):
        results = consortium.run_members("abc", **{name: {"wait": 1} for name in "abc"})
    assert consortium.score_labels(results["a"]) == 1


@pytest.mark.parametrize("split", ["rows", "ids"])
def test_rejects_collection_with_a_changed_table(tmp_path, split):
    consortium = Consortium(tmp_path, "abcde").split_table(split)
    table = pd.read_csv(consortium.files["d"].table, dtype=str)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(consortium.run_members, "abce")
        consortium.run_member("d", stage="supply")
        consortium.write_table("d", table[::-1] if split == "rows" else table[1:])
        with pytest.raises(InputError, match="wrong rows"):
            consortium.run_member("d", stage="collect")
        consortium.write_table("d", table if split == "rows" else table[::-1])
        assert consortium.score_labels(consortium.run_member("d", stage="collect")) > 0.9


@pytest.mark.parametrize(
    ("split", "label_count", "opened_count", "seeds"),
    [("rows", 40, 40, [0]), ("ids", 116, 360, [0, 1]), ("graph", 90, 90, [0, 1])],
)
def test_frames_and_openings_depend_only_on_the_study(
    tmp_path, monkeypatch, split, label_count, opened_count, seeds
):
    sizes, payloads, arithmetics = defaultdict(list), defaultdict(list), []
    send, initialize = Mesh.send, ReplicatedArithmetic.__init__

    def record_frame(mesh, peer, payload):
        caller = sys._getframe(1).f_code.co_name
        # Polling repeats until all members have connected, and clients connect in any order.
        if threading.current_thread().name.startswith("member") and caller != "gather_uploads":
            sizes[mesh.endpoint.index, peer].append(payload.nbytes)
        # The bytes of a permutation are not uniform. The smallest frames hold a status.
        is_route = caller == "send_packet" and split == "graph"
        if caller != "gather_uploads" and not is_route and payload.nbytes > TAG_BYTES:
            payloads[peer].append(payload)
        send(mesh, peer, payload)

    def record_arithmetic(arithmetic, *arguments):
        arithmetics.append(arithmetic)
        initialize(arithmetic, *arguments)

    monkeypatch.setattr(Mesh, "send", record_frame)
    monkeypatch.setattr(ReplicatedArithmetic, "__init__", record_arithmetic)
    expected = [("converged", 1), ("bounds met", 1), *[("labels", opened_count)] * 3]
    if split == "ids":
        expected = [*[("random order", 360)] * 2, *[("indexes", 120)] * 3, *expected]
    patterns = []
    for seed in seeds:
        (directory := tmp_path / str(seed)).mkdir()
        consortium = Consortium(directory, "abcde")
        if split == "graph":
            consortium.split_graph("ade", "e", seed)
        else:
            consortium.split_table(split, seed)
        results = consortium.run_members()
        patterns.append(dict(sizes))
        sizes.clear()
        assert [results[name].labels for name in "bc"] == [None, None]
        assert [len(results[name].labels) for name in "ade"] == [label_count] * 3
        assert consortium.score_labels(*(results[name] for name in "ade")) > 0.9
        assert [arithmetic.opened for arithmetic in arithmetics[-3:]] == [expected] * 3
    assert all(map(is_uniform, payloads.values()))
    assert all(pattern == patterns[0] for pattern in patterns)
    assert_forecast_matches(consortium.study, results)


def test_reports_union_overflow_to_every_member(tmp_path):
    consortium = Consortium(tmp_path, "abcde").split_table("ids")
    study = msgspec.structs.replace(consortium.study, n=120)
    consortium.write_table("a", pd.read_csv(consortium.files["a"].table).replace("r7", "other"))
    results = consortium.run_members(**{name: {"study": study} for name in "abcde"})
    assert all("more distinct ids than --max-union" in str(error) for error in results.values())
