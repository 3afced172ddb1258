"""Private matching, from the merge network to three processes over TLS."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from secure.consortium import Consortium
from secure.plaintext_arithmetic import PlaintextArithmetic
from secure.simulation import (
    DEFAULTS,
    cluster_plaintext,
    compute_balance,
    get_frame_sizes,
    make_planted_graph,
    run_on_shares,
    share_input,
)
from sklearn.metrics import adjusted_rand_score

from faircut import secure
from faircut.runtime.context import RunContext
from faircut.secure.arithmetic.counting import CountingArithmetic
from faircut.secure.pipeline.matching import HASH_BITS, generate_merge_layers, match_hashes
from faircut.secure.study.files import load_member_data
from faircut.secure.study.processes import run_processes

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)
hashes = st.sampled_from([0, 1, 2, 3, 5, 8, 13, 2**40, 2**HASH_BITS - 1])


def create_program(lists, node_count):
    inputs = [share_input(np.sort(each)[None]) for each in lists]

    def run_program(arithmetic):
        matching = match_hashes([get(arithmetic) for get in inputs], node_count, RunContext())
        return matching and [arithmetic.open_to_all(x, "indexes") for x in matching.indexes]

    return run_program


@quick
@given(st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=40), min_size=1, max_size=7))
def test_merge_network_sorts(runs):
    values = np.concatenate([np.sort(run) for run in runs])
    for lower, upper in generate_merge_layers(np.cumsum([0, *map(len, runs)]).tolist()):
        assert len(np.unique([lower, upper])) == 2 * len(lower)
        values[lower], values[upper] = np.sort([values[lower], values[upper]], axis=0)
    assert values.tolist() == sorted(value for run in runs for value in run)


@quick
@given(
    st.lists(st.lists(hashes, min_size=2, max_size=6), min_size=1, max_size=4), st.integers(1, 9)
)
def test_indexes_are_equal_exactly_for_equal_hashes(lists, max_union):
    values = np.concatenate([np.sort(each) for each in lists])
    node_count = min(max_union, len(values))
    indexes = create_program(lists, node_count)(PlaintextArithmetic())
    assert (indexes is None) == (len(set(values)) > node_count)
    if indexes is not None:
        indexes = np.concatenate(indexes)
        assert np.array_equal(indexes[:, None] == indexes, values[:, None] == values)
        assert 0 <= indexes.min() <= indexes.max() < node_count


@pytest.mark.parametrize("other", [[10, 20, 20], [1, 2, 3]])
def test_own_indexes_are_uniform_whatever_the_overlap(other):
    run_program = create_program([[10, 20], other], 5)
    draws = np.array([run_program(PlaintextArithmetic(seed))[0] for seed in range(300)])
    counts = np.unique(draws, axis=0, return_counts=True)[1]
    assert len(counts) == 20
    assert stats.chisquare(counts).pvalue > 1e-3


def test_message_sizes_do_not_depend_on_the_overlap():
    patterns = []
    for shift in (0, 20, 50):
        lists = [np.arange(50) + index * shift for index in range(3)]
        results, parties = run_on_shares(create_program(lists, 150))
        assert len(np.unique(results[0])) == 50 + 2 * shift
        patterns.append(get_frame_sizes(parties))
    assert patterns[0] == patterns[1] == patterns[2]


def test_matching_cost_is_within_its_budget():
    arithmetic = CountingArithmetic()
    match_hashes([arithmetic.create_constant(np.zeros((1, 21_210)))] * 3, 63_630, RunContext())
    assert arithmetic.byte_count < 190e6
    assert arithmetic.round_count < 360


def test_three_processes_give_the_labels_of_the_pooled_ids(tmp_path):
    """60% of the people are known to all members, and the others to one each."""
    node_count, rng, context = 2400, np.random.default_rng(0), RunContext()
    matrix, communities, _ = make_planted_graph(node_count, 2, mixing=0.1, degree=24)
    is_known = np.isin(np.arange(node_count) // 2 % 15, range(9))
    is_known = is_known | (np.arange(node_count) // 2 % 3 == np.arange(3)[:, None])
    upper = sparse.triu(matrix, 1).tocoo()
    can_own = is_known[:, upper.row] & is_known[:, upper.col]
    owners = np.where(can_own.any(axis=0), (can_own * rng.random(can_own.shape)).argmax(axis=0), -1)
    codes = np.where(is_known[1:], rng.integers(2, size=(2, node_count)), -1)

    consortium = Consortium(tmp_path)
    for index, name in enumerate("abc"):
        # Composed and decomposed accents are the same id.
        ids = np.char.add("é" if index else "e\u0301", np.arange(node_count).astype(str))
        nodes = pd.DataFrame({"id": ids, "group": codes[index - 1]})[is_known[index]]
        edges = pd.DataFrame({"source": ids[upper.row], "target": ids[upper.col]})[owners == index]
        consortium.files[name] = secure.Files(
            nodes=consortium.write_table(name, nodes.sample(frac=1, random_state=index)),
            edges=consortium.write_table(f"{name}-edges", edges),
            group="group" if index else None,
        )
    caps = {"ids": dict.fromkeys("abc", 1800), "edges": dict.fromkeys("abc", 9500)}
    study = consortium.draft_study(2, groups={"b": 2, "c": 2}, max_union=2500, **caps).study
    inputs = [load_member_data(study, x, consortium.files[x.name], context) for x in study.members]
    results = run_processes(study, [data for _, data in inputs], tmp_path, context)

    labels = np.full(node_count, -1)
    for (ids, _), (_, own_labels), own_mask in zip(inputs, results, is_known, strict=True):
        indexes = ids.str.extract(r"(\d+)").cast(int).to_numpy()
        assert len(own_labels) == own_mask.sum()
        assert np.all((labels[indexes] == -1) | (labels[indexes] == own_labels))
        labels[indexes] = own_labels
    pooled = sparse.csr_array((owners >= 0, (upper.row, upper.col)), matrix.shape)
    pooled.eliminate_zeros()
    assert study.privacy is not None
    _, expected = cluster_plaintext(pooled, codes, 2, privacy=study.privacy, **DEFAULTS)
    assert adjusted_rand_score(expected, labels) >= 0.95
    assert adjusted_rand_score(communities, labels) >= 0.95
    assert compute_balance(labels, codes) >= 0.8
    forecast = secure.estimate(study)[0]
    assert forecast.traffic == pytest.approx(
        sum(facts.bytes_sent for facts, _ in results), rel=0.01
    )
    assert forecast.if_skewed.traffic > 1.5 * forecast.traffic
