"""Detect small connected components, each of which would occupy an eigenvector and a cluster."""

from faircut.secure.arithmetic.values import Secret, compute_signed_width, concatenate
from faircut.secure.linalg.eigensolver import VECTOR_FRAC_BITS
from faircut.secure.linalg.sparse import SharedGraph
from faircut.secure.pipeline.degrees import Degrees
from faircut.secure.pipeline.parameters import ProtocolParameters
from faircut.secure.pipeline.population import Population

# A component is small below this fraction of the mean cluster's size or volume.
_MAX_RELATIVE_SIZE = 1 / 8
_EROSION_STEP_COUNT = 4


def mark_small_components(
    block: Secret,
    graph: SharedGraph,
    degrees: Degrees,
    population: Population,
    parameters: ProtocolParameters,
) -> tuple[Secret, Secret]:
    """Mark the small components that `block` spans. Also return whether they have no edge.

    A node's leverage (its squared column norm) is about the reciprocal size of its component.
    Nodes of high leverage are candidates, and erosion removes those with other neighbors. The
    result is all zero unless erosion reaches a fixed point, so only entire components are marked.
    """
    factor = round(parameters.cluster_count / _MAX_RELATIVE_SIZE)
    leverage = (block * block).sum(0).reshare(VECTOR_FRAC_BITS)
    excess = [leverage - x.scale(factor) for x in (degrees.fractions, population.inverse_size)]
    is_low = concatenate(excess).is_negative(factor + 2)
    is_retained = (is_low[:1] * is_low[1:]).reshare()
    bound = parameters.max_degree + 1
    width = compute_signed_width(bound, graph.weight_frac_bits)
    for _ in range(_EROSION_STEP_COUNT):
        previous = is_retained
        neighborhood = graph.multiply_modulo(is_retained, width) + is_retained
        is_retained = (-neighborhood).reshare_modulo(width).is_negative(bound)

    marked_volume = ((1 - is_retained) * degrees.values).sum(1).reshare()
    conditions = [
        (is_retained - previous).sum(1) - 1,
        # If most of the volume is in small components, they are the clusters.
        marked_volume.scale(2) - degrees.values.sum(1),
        -marked_volume,
    ]
    passed = concatenate(conditions).is_negative(
        parameters.node_count + 2 * sum(parameters.edge_caps)
    )
    is_valid = (passed[:1] * passed[1:2]).reshare()
    is_small, has_edges = block.arithmetic.reshare_all(
        (is_valid * (1 - is_retained), 0), (is_valid * passed[2:], 0)
    )
    return is_small, 1 - has_edges[0]
