"""The parties' views of complete runs on shares."""

import re
import threading
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from secure.simulation import (
    DEFAULTS,
    encode_groups,
    get_frame_sizes,
    get_frames,
    is_uniform,
    make_planted_graph,
    run_on_shares,
    share_graph,
    share_input,
)

from faircut.runtime.context import RunContext
from faircut.secure.arithmetic.counting import CountingArithmetic
from faircut.secure.arithmetic.party import Party
from faircut.secure.arithmetic.randomness import RandomStream
from faircut.secure.pipeline.clustering import cluster_shares
from faircut.secure.pipeline.matching import match_hashes
from faircut.secure.pipeline.noise import PrivacyBudget
from faircut.secure.pipeline.parameters import ProtocolParameters
from faircut.secure.pipeline.population import MatchedPopulation, Population
from faircut.secure.pipeline.table import SharedTable

NODE_COUNT, CAPS = 96, (400, 350, 330)
KINDS = ["graph", "table", "private"]


def create_program(kind, seed):
    """Return a run whose inputs differ with `seed` in everything but their public sizes."""
    rng = np.random.default_rng(seed)
    matrix, communities, codes = make_planted_graph(NODE_COUNT, 3, mixing=0.05, seed=seed)
    get_groups = share_input(encode_groups(np.where(rng.random(96) < seed / 5, -1, codes))[0])
    get_graph = share_graph(matrix * (1 + 19_998 * (seed + 1)), (1, 2, None), 18, CAPS)[0]
    present = rng.random((2, NODE_COUNT)) > seed / 5
    values = (rng.normal(size=(2, NODE_COUNT)) + 5 * communities) * 1000 ** (seed + 1) * present
    table = [share_input(x) for x in (values, present, encode_groups(communities)[0])]
    hashes = [share_input(np.arange(90)[None] + shift) for shift in (0, 6 * seed)]
    parameters = ProtocolParameters(
        NODE_COUNT,
        3,
        () if kind == "table" else CAPS,
        (2,),
        privacy=PrivacyBudget() if kind == "private" else None,
        max_products=25,
        open_unmet=True,
        open_unconverged=True,
        **DEFAULTS,
    )

    def run_program(arithmetic):
        population, context = Population(arithmetic, NODE_COUNT), RunContext()
        if kind == "private":
            matching = match_hashes([get(arithmetic) for get in hashes], NODE_COUNT, context)
            arithmetic.open_secret(matching.indexes[0], "indexes", [0])
            population = MatchedPopulation(population.mask, matching.order)
        data = get_graph(arithmetic)
        if kind == "table":
            data = SharedTable(*(get(arithmetic) for get in table))
        outcome = cluster_shares(data, get_groups(arithmetic), population, parameters, context)
        return arithmetic.open_secret(outcome.labels, "labels", [0])

    return run_program


@cache
def get_cached_run(kind, seed):
    """Draw the noise until a run does not repeat the clustering, which is public anyway."""
    while True:
        results, parties = run_on_shares(create_program(kind, seed))
        if parties[0].opened.count(("converged", 1)) == 1:
            return results, parties


@pytest.mark.parametrize("kind", KINDS)
def test_opened_values_are_those_in_the_threat_model(kind):
    page = (Path(__file__).parents[2] / "docs" / "threat-model.md").read_text(encoding="utf-8")
    section = page.split("## What is opened")[1].split("\n## ")[0]
    documented = re.findall(r"^\| `([a-z ]+)` \|", section, re.MULTILINE)
    expected = [("converged", 1), ("bounds met", 1), ("labels", NODE_COUNT)]
    if kind == "private":
        matching = [("union overflow", 1), *[("random order", 180)] * 2, ("indexes", 90)]
        expected = [*matching, expected[0], ("skewed", 1), *expected[1:]]
        assert list(dict(expected)) == documented
    results, parties = get_cached_run(kind, 0)
    assert [arithmetic.opened for arithmetic in parties] == [expected] * 3
    assert [labels is not None for labels in results] == [True, False, False]


@pytest.mark.parametrize("kind", KINDS)
def test_message_sizes_do_not_depend_on_the_data(kind):
    assert get_frame_sizes(get_cached_run(kind, 0)[1]) == get_frame_sizes(
        get_cached_run(kind, 1)[1]
    )


@pytest.mark.parametrize("kind", KINDS)
def test_received_frames_are_uniform(kind):
    assert all(is_uniform(get_frames(arithmetic)) for arithmetic in get_cached_run(kind, 0)[1])


@pytest.mark.parametrize("kind", KINDS)
def test_counting_predicts_traffic_and_rounds(kind):
    counting, parties = CountingArithmetic(), get_cached_run(kind, 0)[1]
    create_program(kind, 0)(counting)
    assert counting.byte_count == sum(len(frame) for x in parties for frame in get_frames(x)[1:])
    round_count = max(arithmetic.party.channel.round_count for arithmetic in parties)
    assert counting.round_count == pytest.approx(round_count, rel=0.1)


def test_equal_inputs_and_seed_give_different_frames():
    repeated = run_on_shares(create_program("table", 0))[1]
    for first, second in zip(get_cached_run("table", 0)[1], repeated, strict=True):
        pairs = zip(get_frames(first), get_frames(second), strict=True)
        assert not any(np.array_equal(a, b) for a, b in pairs if len(a) >= 8)


PROTOCOLS = {
    "reshare": lambda x, graph: (x * x).reshare(),
    "reshare modulo": lambda x, graph: (x * x).drop_bits(8).reshare_modulo(24),
    "truncate": lambda x, graph: (x * x).reshare(0),
    "extend": lambda x, graph: x.arithmetic.reshare_all((x * x, 16, 24, 48)),
    "compare": lambda x, graph: x.mark_minimum(2**20),
    "shuffle": lambda x, graph: x.shuffle(x.arithmetic.draw_order(NODE_COUNT)),
    "sparse product": lambda x, graph: graph.multiply_block(x, 2**20),
}


@pytest.mark.parametrize("name", PROTOCOLS)
def test_every_protocol_masks_constant_shares(name, monkeypatch):
    get_graph = share_graph(make_planted_graph(NODE_COUNT, 3)[0], (0, 1, 2, None))[0]

    def collect_views():
        def run_program(arithmetic):
            x = arithmetic.create_constant(np.ones((4, 9, NODE_COUNT)), 8)
            PROTOCOLS[name](x, get_graph(arithmetic))

        return [
            frames for frames in map(get_frames, run_on_shares(run_program)[1]) if len(frames) > 1
        ]

    assert all(map(is_uniform, collect_views()))
    monkeypatch.setattr(RandomStream, "draw_permutation", lambda _, size: np.arange(size))
    monkeypatch.setattr(RandomStream, "draw_bytes", lambda _, shape: np.zeros(shape, np.uint8))
    assert not any(map(is_uniform, collect_views()))


@pytest.mark.parametrize(
    "name",
    ["reshare", "reshare modulo", "truncate", "extend", "sign", "shuffle", "export", "noise"],
)
def test_no_mask_is_reused_or_known_to_the_receiver(name, monkeypatch):
    """No XOR of the low bits that a party receives, and of any that it draws, may be biased."""
    size, view = 4000, threading.local()

    def record_low_bits(function, attribute):
        def record_call(*arguments):
            result = function(*arguments)
            getattr(view, attribute).extend(result.reshape(-1, size) % 2 == 1)
            return result

        return record_call

    monkeypatch.setattr(Party, "receive_words", record_low_bits(Party.receive_words, "received"))
    monkeypatch.setattr(
        RandomStream, "draw_words", record_low_bits(RandomStream.draw_words, "drawn")
    )

    def run_program(arithmetic):
        view.received, view.drawn, x = [], [], arithmetic.create_constant(np.ones(size), 8)
        if name == "export":
            return [arithmetic.export_summand(x, "test") % 2 == 1], []
        if name == "noise":  # the random value itself must be independent of the party's view
            uniform = arithmetic.draw_uniform((size,))
            known = [*view.drawn, *view.received]
            return [arithmetic.open_to_all(uniform, "test") % 2 == 1], known
        if name == "sign":
            x.is_negative(9)
        elif name == "shuffle":
            x.shuffle(dict.fromkeys(arithmetic.party.streams, np.arange(size)))
        else:
            PROTOCOLS[name](x, None)
        return view.received, view.drawn

    for received, drawn in run_on_shares(run_program)[0]:
        sums = np.zeros((1, size), dtype=bool)
        for bits in drawn + received:
            sums = np.vstack([sums, sums ^ bits])
        assert np.abs(sums[2 ** len(drawn) :].mean(axis=1) - 0.5).max(initial=0) < 0.06


def test_each_party_lacks_one_factor_of_a_secret_order():
    orders = run_on_shares(lambda arithmetic: arithmetic.draw_order(50))[0]
    assert [set(known) for known in orders] == [{0, 1}, {1, 2}, {2, 0}]
    factors = {tuple(factor) for known in orders for factor in known.values()}
    assert len(factors - {tuple(range(50))}) == 3
