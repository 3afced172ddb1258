"""The degrees of a shared graph, and their regularization."""

from dataclasses import dataclass
from typing import Self

from faircut.secure.arithmetic.values import Secret, count_bits
from faircut.secure.linalg.eigensolver import VECTOR_FRAC_BITS
from faircut.secure.linalg.functions import compute_power
from faircut.secure.linalg.sparse import SharedGraph
from faircut.secure.pipeline.parameters import ProtocolParameters
from faircut.secure.pipeline.population import Population

# Weights are multiples of 2^-WEIGHT_FRAC_BITS of the study's max_weight, and at least MIN_WEIGHT.
WEIGHT_FRAC_BITS = 18
MIN_WEIGHT = 2.0**-12
# The "auto" Laplacian regularizes above this coefficient of variation of the degrees.
_MAX_DEGREE_VARIATION = 0.4


def get_min_degree(graph: SharedGraph) -> float:
    """Return a lower bound on the non-zero degrees."""
    return MIN_WEIGHT / 1.1 if graph.weight_frac_bits else 1.0


@dataclass(frozen=True)
class Degrees:
    """Each node's degree, its fraction of the total volume, and the mean degree."""

    values: Secret
    fractions: Secret
    mean: Secret

    @classmethod
    def from_graph(
        cls, graph: SharedGraph, population: Population, parameters: ProtocolParameters
    ) -> Self:
        values = graph.multiply_block(population.mask, parameters.max_degree)
        volume, max_volume = values.sum(1), max(2 * sum(parameters.edge_caps), 2)
        # The reciprocal of the volume spans too many bits, so divide by its square root twice.
        root = compute_power(volume, -0.5, get_min_degree(graph), max_volume, 30)
        inverse_size = population.inverse_size
        max_mean = min(parameters.max_degree, len(graph.routes) * max_volume**0.5)
        frac_bits = 61 - volume.frac_bits - count_bits(max_mean)
        inverse_size = inverse_size.round_to(min(frac_bits, inverse_size.frac_bits))
        scaled, mean = values.arithmetic.reshare_all(
            (values * root, 30), (volume * inverse_size, max(values.frac_bits, 8))
        )
        return cls(values, (scaled * root).reshare(VECTOR_FRAC_BITS), mean)

    def regularize(self, laplacian: str, population: Population) -> Secret:
        """Return the degrees plus their mean; for "auto" only if they vary, which stays secret.

        Variable degrees indicate dangling trees, which the normalized Laplacian splits off as tiny
        clusters. Uniform ones indicate a mesh, whose small eigenvalues regularization would hide.
        """
        if laplacian == "normalized":
            return self.values
        if laplacian == "regularized":
            return self.values + self.mean
        squares = (self.fractions * self.fractions).sum(1).reshare(36)
        threshold = population.inverse_size.scale(1 + _MAX_DEGREE_VARIATION**2, 10)
        return (self.values + (threshold - squares).is_negative(2) * self.mean).reshare()
