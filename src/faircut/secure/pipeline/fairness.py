"""The directions to which a fair embedding is orthogonal."""

import numpy as np

from faircut.secure.arithmetic.values import Secret, count_bits
from faircut.secure.linalg.eigensolver import VECTOR_FRAC_BITS
from faircut.secure.linalg.functions import normalize_length
from faircut.secure.linalg.polar import compute_whitening
from faircut.secure.pipeline.parameters import ProtocolParameters


def compute_constraint_basis(
    groups: Secret, scale: Secret, max_scale: float, parameters: ProtocolParameters
) -> Secret:
    """Return orthonormal rows that span the centered group indicators times `scale`.

    `groups` has one row per group of each attribute. A group that is empty, or that contains
    every node of known group, contributes a zero row.
    """
    node_count, same_attribute = parameters.node_count, parameters.same_attribute
    # The last group of each attribute is linearly dependent on the others.
    rows = np.delete(np.arange(len(groups)), np.cumsum(parameters.group_counts) - 1)
    is_known = groups.T.dot(same_attribute[:, rows]).T
    # Exact arithmetic, so that normalization does not amplify the rounding error of a zero row.
    centered = (groups[rows] * is_known.sum(1) - groups[rows].sum(1) * is_known).reshare()
    max_norm = max_scale * np.sqrt(node_count)
    frac_bits = 30 - count_bits(max_norm)
    centered = centered.ldexp(-count_bits(node_count))
    basis = (centered.round_to(min(centered.frac_bits, 24)) * scale).reshare(frac_bits)
    basis = normalize_length(basis, 1, 2.0 ** (6 - frac_bits), max_norm, VECTOR_FRAC_BITS)
    if len(rows) > 1:
        basis = basis.scale(0.99 / np.sqrt(len(rows)), 16).round_to(VECTOR_FRAC_BITS)
    whitening = compute_whitening(basis, 2.0**-7 if len(rows) > 1 else 0.99)
    return (whitening @ basis).reshare(VECTOR_FRAC_BITS)
