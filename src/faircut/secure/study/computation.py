"""What the parties compute from the members' inputs, independently of the network."""

from collections.abc import Sequence
from typing import Any

from faircut.runtime.context import RunContext
from faircut.secure.arithmetic.values import Arithmetic, Secret, concatenate
from faircut.secure.linalg.sparse import SharedGraph
from faircut.secure.pipeline.clustering import Outcome, cluster_shares
from faircut.secure.pipeline.degrees import WEIGHT_FRAC_BITS
from faircut.secure.pipeline.matching import match_hashes
from faircut.secure.pipeline.population import MatchedPopulation, Population
from faircut.secure.pipeline.table import SharedTable
from faircut.secure.study.packets import TABLE_MATRICES, SharedInput
from faircut.secure.study.schema import Study


def match_inputs(
    study: Study, inputs: Sequence[SharedInput], context: RunContext
) -> tuple[dict[int, Secret], Any] | None:
    """Return each member's node indexes and the secret order, or None if the union overflows."""
    hashes = {index: x.matrices["id_hashes"] for index, x in enumerate(inputs) if x.matrices}
    if (matching := match_hashes(list(hashes.values()), study.n, context)) is None:
        return None
    return dict(zip(hashes, matching.indexes, strict=True)), matching.order


def cluster_inputs(
    arithmetic: Arithmetic,
    study: Study,
    inputs: Sequence[SharedInput],
    order: Any,
    context: RunContext,
) -> tuple[Outcome, dict[int, Secret]]:
    """Return the outcome, and the labels to open to each recipient unless they are withheld."""

    def join_matrices(name: str) -> Secret:
        blocks = [each.matrices[name] for each in inputs if name in each.matrices]
        return concatenate(blocks, axis=int(study.kind == "rows"))

    population = Population(arithmetic, study.n)
    if study.id_caps:
        is_used = (-join_matrices("mask").sum(0)).is_negative(len(inputs))
        population = MatchedPopulation(is_used, order)
    data: SharedGraph | SharedTable
    if study.kind == "graph":
        routes = [each.route for each in inputs if each.route]
        data = SharedGraph(routes, 0 if study.max_weight is None else WEIGHT_FRAC_BITS)
    else:
        data = SharedTable(*map(join_matrices, TABLE_MATRICES))
    groups = join_matrices("groups") if study.n_groups else None
    outcome = cluster_shares(data, groups, population, study.parameters, context)

    outputs = {}
    for index, member in enumerate(study.members):
        if outcome.labels is not None and member.labels != "none":
            outputs[index] = outcome.labels[study.get_label_range(index)]
            if study.id_caps:
                outputs[index] = (outputs[index] * inputs[index].matrices["mask"][0]).reshare()
    return outcome, outputs
