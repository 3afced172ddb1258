"""The stages before the bounds are enforced: embedding, k-means and refinement."""

from dataclasses import dataclass

import numpy as np

from faircut.runtime.context import RunContext
from faircut.secure.arithmetic.values import Secret, count_bits
from faircut.secure.linalg.eigensolver import CHECKPOINTS, Eigenspace
from faircut.secure.linalg.sparse import SharedGraph
from faircut.secure.pipeline.degrees import Degrees
from faircut.secure.pipeline.graph import embed_graph
from faircut.secure.pipeline.kmeans import MAX_SQUARED_DISTANCE, compute_kmeans_costs
from faircut.secure.pipeline.parameters import ProtocolParameters
from faircut.secure.pipeline.population import Population
from faircut.secure.pipeline.refinement import compute_refined_costs
from faircut.secure.pipeline.selection import Costs
from faircut.secure.pipeline.table import SharedTable, embed_table

# Refinement steps if the solver stops at its first checkpoint, or later. Slow convergence, which
# is public, indicates weak clusters, and those gain the most. With more than two groups the
# multipliers take longer to converge.
_STEP_COUNTS, _MANY_GROUP_STEP_COUNTS = (10, 16), (12, 30)


@dataclass(frozen=True)
class Embedding:
    """`mask` marks the embedded nodes. The columns of the others are 0."""

    space: Eigenspace
    mask: Secret


class SpectralStages:
    """The stages on one graph or table. They read only the groups that they are passed."""

    def __init__(
        self,
        data: SharedGraph | SharedTable,
        population: Population,
        parameters: ProtocolParameters,
        context: RunContext,
    ) -> None:
        self._data, self._context = data, context
        self.population, self.parameters = population, parameters
        self._rng = np.random.default_rng(parameters.seed)  # for public choices only
        if isinstance(data, SharedGraph):
            self._degrees = Degrees.from_graph(data, population, parameters)

    def compute_embedding(self, groups: Secret | None) -> Embedding:
        arguments = groups, self.population, self.parameters, self._rng, self._context
        if isinstance(self._data, SharedGraph):
            return Embedding(*embed_graph(self._data, self._degrees, *arguments))
        return Embedding(embed_table(self._data, *arguments), self.population.mask)

    def run_kmeans(self, embedding: Embedding, cluster_count: int) -> Costs:
        self._context.report_progress("Running k-means")
        # With the normalized Laplacian, a typical squared distance is 1 / node_count.
        exponent, points = 0, embedding.space.block
        if isinstance(self._data, SharedGraph) and self.parameters.laplacian == "normalized":
            exponent = count_bits(self.parameters.node_count) - 1
        values = compute_kmeans_costs(
            points, embedding.mask, cluster_count, exponent + 12, self.population, self._rng
        )
        unit = points.arithmetic.create_constant(1).ldexp(-exponent)
        return Costs(values, MAX_SQUARED_DISTANCE, unit)

    def compute_costs(self, embedding: Embedding, groups: Secret | None) -> Costs:
        """Run k-means and, for a graph with a balance bound, refine its result."""
        costs = self.run_kmeans(embedding, self.parameters.cluster_count)
        if not isinstance(self._data, SharedGraph) or self.parameters.min_balance is None:
            return costs
        is_slow = embedding.space.product_count > CHECKPOINTS[0]
        has_many_groups = groups is not None and len(groups) > 2
        step_counts = _MANY_GROUP_STEP_COUNTS if has_many_groups else _STEP_COUNTS
        values, bound = compute_refined_costs(
            costs.mark_min_cost(),
            groups,
            self._data,
            self._degrees,
            self.population,
            self.parameters,
            step_counts[is_slow],
            self._context,
        )
        return Costs(values, bound, self._degrees.mean)
