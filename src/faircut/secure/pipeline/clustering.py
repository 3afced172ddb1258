"""The sequence of stages of a secure clustering, with and without differential privacy."""

from dataclasses import dataclass

import numpy as np

from faircut.runtime.context import RunContext
from faircut.secure.arithmetic.values import Secret
from faircut.secure.linalg.sparse import SharedGraph
from faircut.secure.pipeline.balance import Balancer
from faircut.secure.pipeline.cells import CellProportions, get_cell_count
from faircut.secure.pipeline.exchange import apply_exchange, plan_exchange
from faircut.secure.pipeline.noise import CELL_FRACTION, CLUSTER_FRACTION
from faircut.secure.pipeline.parameters import ProtocolParameters
from faircut.secure.pipeline.population import Population
from faircut.secure.pipeline.private_groups import PrivateGroups
from faircut.secure.pipeline.stages import Embedding, SpectralStages
from faircut.secure.pipeline.table import SharedTable


@dataclass(frozen=True)
class Outcome:
    """The opened bits, and the labels, which are still secret.

    `labels` is None if they are withheld, and `bounds_met` if no bound was tested.
    """

    labels: Secret | None
    converged: bool
    product_count: int
    bounds_met: bool | None


def cluster_shares(
    data: SharedGraph | SharedTable,
    groups: Secret | None,
    population: Population,
    parameters: ProtocolParameters,
    context: RunContext,
) -> Outcome:
    """Cluster a graph or a table. `groups` has one 0/1 row per group of each attribute."""
    stages, arithmetic = (
        SpectralStages(data, population, parameters, context),
        population.mask.arithmetic,
    )
    if parameters.privacy is None:
        embedding, assignment, passed = _assign_with_groups(stages, groups, context)
    else:
        assert groups is not None
        private_groups = PrivateGroups(groups, parameters)
        embedding, assignment, passed = _assign_privately(stages, private_groups, context)

    bounds_met = None if passed is None else arithmetic.open_bit(passed, "bounds met")
    labels = None
    if assignment is not None and (bounds_met is not False or parameters.open_unmet):
        # The order of the clusters would reveal how k-means found them.
        numbers = arithmetic.create_constant(np.arange(parameters.cluster_count)[None])
        numbers = numbers.shuffle(arithmetic.draw_order(parameters.cluster_count))
        labels = (numbers @ assignment).reshare()[0]
    return Outcome(labels, embedding.space.converged, embedding.space.product_count, bounds_met)


# The last embedding, the assignment unless the run stops early, and the bit "bounds met" if any.
type _Assignment = tuple[Embedding, Secret | None, Secret | None]


def _must_stop(embedding: Embedding, parameters: ProtocolParameters) -> bool:
    return not (embedding.space.converged or parameters.open_unconverged)


def _assign_with_groups(
    stages: SpectralStages, groups: Secret | None, context: RunContext
) -> _Assignment:
    parameters, mask = stages.parameters, stages.population.mask
    embedding = stages.compute_embedding(groups)
    if _must_stop(embedding, parameters):
        return embedding, None, None
    costs = stages.compute_costs(embedding, groups)
    if not parameters.has_bounds:
        return embedding, costs.mark_min_cost(), None
    context.report_progress("Enforcing the bounds")
    min_size = mask.arithmetic.create_constant(parameters.min_size)
    balancer = Balancer(mask, groups, min_size, parameters)
    assignment = balancer.assign_nodes(costs)
    return embedding, assignment, balancer.check_bounds(assignment)


def _assign_privately(
    stages: SpectralStages, groups: PrivateGroups, context: RunContext
) -> _Assignment:
    parameters, population = stages.parameters, stages.population
    embedding = stages.compute_embedding(None)
    if _must_stop(embedding, parameters):
        return embedding, None, None
    costs = stages.compute_costs(embedding, None)
    cell_costs = stages.run_kmeans(embedding, get_cell_count(parameters))
    cells = population.apply_mask(cell_costs.mark_min_cost())
    proportions = CellProportions(cells, groups.count_with_noise(cells, CELL_FRACTION), parameters)
    if cells.arithmetic.open_bit(proportions.detect_skew(costs.mark_min_cost()), "skewed"):
        estimated_groups = proportions.estimate_groups()
        embedding = stages.compute_embedding(estimated_groups)
        if _must_stop(embedding, parameters):
            return embedding, None, None
        costs = stages.compute_costs(embedding, estimated_groups)

    context.report_progress("Enforcing the bounds")
    balancer = Balancer(population.mask, None, proportions.compute_min_size(), parameters)
    assignment = balancer.assign_nodes(costs)
    noisy_table = groups.count_with_noise(assignment, CLUSTER_FRACTION)
    amounts = plan_exchange(noisy_table, assignment.sum(1), parameters)
    assignment = apply_exchange(assignment, costs, amounts)
    return embedding, assignment, groups.evaluate_gate(assignment)
