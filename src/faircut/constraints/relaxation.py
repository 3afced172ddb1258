"""Find the nearest feasible balance, given an oracle for feasibility."""

from collections.abc import Callable

import numpy as np

BALANCE_PRECISION = 1e-4
# As a group's bound, this requires only that the group is spread over the clusters.
SPREAD_ONLY = 1e-12

# Takes a bound for each group. Returns balances that a solution attains, or None if it finds none.
type BalanceOracle = Callable[[np.ndarray], np.ndarray | None]


def relax_balances(
    bounds: np.ndarray, member_counts: np.ndarray, is_scarce: np.ndarray, oracle: BalanceOracle
) -> np.ndarray:
    """Return the highest feasible bounds that do not exceed ``bounds``.

    In order of priority: as many groups as possible are spread; those that are not scarce have the
    highest common balance; as many as possible have their full bound. Larger groups go first.
    Bounds of 0 must be feasible.
    """
    largest_first = np.argsort(-member_counts, kind="stable")
    current, attained = np.zeros_like(bounds), np.zeros_like(bounds)

    def try_bounds(trial: np.ndarray) -> bool:
        nonlocal current, attained
        result = attained if (attained >= trial).all() else oracle(trial)
        if result is not None:
            current, attained = trial, np.maximum(result, trial)
        return result is not None

    def raise_bounds(values: np.ndarray) -> None:
        def try_groups(groups: np.ndarray) -> bool:
            trial = current.copy()
            trial[groups] = values[groups]
            return try_bounds(trial)

        accept_maximal_subset(
            largest_first[values[largest_first] > current[largest_first]], try_groups
        )

    raise_bounds(np.where(is_scarce, bounds, bounds.clip(max=SPREAD_ONLY)))
    is_open = (current > 0) & ~is_scarce
    if is_open.any():
        high, failure_count = bounds[is_open].min(), 0
        while high - (low := attained[is_open].min()) > BALANCE_PRECISION:
            # Balances are fractions, often far apart: after two failures, ask for any higher one.
            trial = low + BALANCE_PRECISION / 2 if failure_count == 2 else (low + high) / 2
            if try_bounds(np.where(is_open, trial, current)):
                failure_count = 0
            else:
                high, failure_count = trial, failure_count + 1
        current = np.where(is_open, bounds.clip(max=low), current)
        raise_bounds(np.where(is_open, bounds, current))
    return current


def accept_maximal_subset(items: np.ndarray, try_batch: Callable[[np.ndarray], bool]) -> None:
    """Offer ``items`` in order, in batches, and halve each batch that ``try_batch`` rejects."""
    batches = [items] if len(items) else []
    while batches:
        batch = batches.pop()
        if not try_batch(batch) and len(batch) > 1:
            batches += np.array_split(batch, 2)[::-1]
