"""The public parameters that determine every step of a run."""

from dataclasses import dataclass

import numpy as np

from faircut.secure.linalg.eigensolver import CHECKPOINTS
from faircut.secure.pipeline.noise import PrivacyBudget

# min_balance is a multiple of 1 / BALANCE_DENOMINATOR, so that it can be checked in integers.
BALANCE_DENOMINATOR = 1000


@dataclass(frozen=True)
class ProtocolParameters:
    """`edge_caps` is empty for a table. `group_counts` has one entry per protected attribute."""

    node_count: int
    cluster_count: int
    edge_caps: tuple[int, ...] = ()
    group_counts: tuple[int, ...] = ()
    laplacian: str = "normalized"
    min_balance: float | None = None
    min_size: int = 1
    privacy: PrivacyBudget | None = None
    open_unmet: bool = False
    open_unconverged: bool = False
    max_products: int = CHECKPOINTS[-1]
    seed: int = 0

    @property
    def max_degree(self) -> int:
        """An upper bound on any degree, with the maximum weight as unit."""
        return max(1, sum(min(cap, self.node_count - 1) for cap in self.edge_caps))

    @property
    def target_balance(self) -> float:
        """The balance to optimize for, which includes a margin for rounding."""
        return min(1.0, (self.min_balance or 0) + 0.01)

    @property
    def has_bounds(self) -> bool:
        return self.min_balance is not None or self.min_size > 1

    @property
    def same_attribute(self) -> np.ndarray:
        """The 0/1 matrix, over the groups of all attributes, of pairs with the same attribute."""
        attributes = np.repeat(np.arange(len(self.group_counts)), self.group_counts)
        return attributes[:, None] == attributes
