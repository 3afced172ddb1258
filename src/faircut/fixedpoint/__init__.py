"""Eigenvectors from integers modulo N alone, with no float and no square root.

This is the arithmetic of homomorphic encryption and secret sharing. It encrypts nothing itself.
"""

from faircut.fixedpoint.arithmetic import FixedPoint, ModulusOverflowError
from faircut.fixedpoint.floating_point import FloatKrylov, float_lanczos
from faircut.fixedpoint.reorthogonalized import Eigenpairs, lowest_eigenpairs, repaired_lanczos
from faircut.fixedpoint.unnormalized import Krylov, lanczos, random_start

__all__ = [
    "Eigenpairs",
    "FixedPoint",
    "FloatKrylov",
    "Krylov",
    "ModulusOverflowError",
    "float_lanczos",
    "lanczos",
    "lowest_eigenpairs",
    "random_start",
    "repaired_lanczos",
]
