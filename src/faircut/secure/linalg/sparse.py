"""The product with an adjacency matrix that only its owners know, in O(edges + nodes).

It follows Araki, Furukawa, Ohara, Pinkas, Rosemarin and Tsuchida (CCS 2021). An owner allocates
one slot per node and two per edge of its cap. The differences between consecutive nodes' values
are placed before each node's edges, so a prefix sum copies the values onto the edges. A permutation
sorts the edges by target, and a second prefix sum accumulates them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faircut.secure.arithmetic.permutations import Permutation, Route, invert_order
from faircut.secure.arithmetic.values import Product, Secret, compute_signed_width


def compute_route_length(node_count: int, edge_cap: int) -> int:
    return node_count + 2 * edge_cap


def plan_route(
    endpoints: np.ndarray, weights: np.ndarray | None, node_count: int, edge_cap: int
) -> list[Permutation]:
    """Return an owner's three permutations, for `endpoints` of shape (2, edge_count).

    The weights must be odd integers.
    """
    nodes, length = np.arange(node_count), compute_route_length(node_count, edge_cap)
    sources, targets = endpoints
    # Padding slots belong to a node −1, whose value is 0.
    padding = np.full(length - node_count - endpoints.size, -1)
    by_source = np.argsort(np.r_[nodes, sources, targets, padding], kind="stable")
    is_node = np.arange(length) < node_count
    by_target = np.argsort(2 * np.r_[nodes, targets, sources, padding] + is_node, kind="stable")
    if weights is not None:
        weights = np.r_[np.ones(node_count), weights, weights, np.ones(len(padding))]
        weights = weights.astype(np.uint64)[by_target]
    return [
        Permutation(by_source),
        Permutation(invert_order(by_source)[by_target], weights),
        Permutation(invert_order(by_target)),
    ]


@dataclass(frozen=True)
class SharedGraph:
    """The sum W of the owners' adjacency matrices, with weights of at most 1."""

    routes: Sequence[Route]
    weight_frac_bits: int

    def multiply_modulo(self, block: Secret, width: int) -> Product:
        """Return block·W, correct modulo 2^width. Traffic is proportional to `width`."""
        # Every route also carries each node's own value in the node's slot.
        diagonal = block.scale(len(self.routes))
        sums = block.arithmetic.apply_routes(self.routes, block.diff(-1), width).diff(-1)
        return (sums - diagonal).ldexp(-self.weight_frac_bits)

    def multiply_block(self, block: Secret, bound: float) -> Secret:
        """Return block·W, given a bound on its entries."""
        width = compute_signed_width(2 * bound, block.frac_bits + self.weight_frac_bits)
        frac_bits = block.frac_bits or self.weight_frac_bits
        return self.multiply_modulo(block, width).reshare(frac_bits, width)
