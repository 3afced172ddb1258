"""Find labels that meet given constraints, or prove that there are none.

Counting refutes most infeasible balances, the local search finds most solutions, and the integer
program decides the remaining cases that are small enough.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from faircut.constraints.class_program import ClassProgram, apply_table_change
from faircut.constraints.counting import SizeProfile, find_size_profile
from faircut.constraints.model import Constraints
from faircut.partitioning.placement.annealing import anneal_moves
from faircut.partitioning.placement.instance import build_instance, connect_anchors
from faircut.partitioning.placement.local_search import LocalSearch
from faircut.runtime.context import RunContext

# A short search gives up after this much work without progress.
STALLED_WORK_PER_NODE, MAX_STALLED_WORK = 200, 500_000
# Long searches get this many times as much. The factor falls with each one that fails.
MAX_LONG_SEARCH_FACTOR, MIN_LONG_SEARCH_FACTOR = 40, 5
# For all failed searches of one fit together.
MAX_FAILED_WORK = 1.5e8
# In variables. A small program is solved sooner than a long search ends.
MAX_SMALL_PROGRAM_SIZE = 400
MAX_PROGRAM_WORK, MAX_UNDECIDED_PROGRAM_COUNT = 3e6, 3
# Counting is quick enough to precede the search if no size range is wider than this.
MAX_NARROW_SIZE_RANGE = 100


class Outcome(NamedTuple):
    """Feasible labels, or None. In that case, ``is_proven`` means that there are none."""

    labels: np.ndarray | None
    is_proven: bool = True


class Query(NamedTuple):
    """``labels`` are the start, and ``affinities`` of shape (node_count, k) rank the moves."""

    constraints: Constraints
    labels: np.ndarray
    affinities: sparse.csr_array


class FeasibilitySearch:
    """Answers the feasibility queries of one fit, within one budget.

    The constraints have no must-link pairs, and their choices are required. Unless
    ``is_thorough``, long searches and large programs are omitted.

    Attributes
    ----------
    is_proven : bool
        Whether every failure so far was proven.
    last_labels : ndarray or None
        Where the last failed local search ended.
    """

    def __init__(
        self, rng: np.random.Generator, context: RunContext, is_thorough: bool = True
    ) -> None:
        self._rng, self._context, self._is_thorough = rng, context, is_thorough
        self._budget = context.create_budget(MAX_FAILED_WORK)
        self._long_search_factor, self._undecided_program_count = MAX_LONG_SEARCH_FACTOR, 0
        self._profiles: dict[tuple[int, bytes, bytes], SizeProfile] = {}
        self.is_proven = True
        self.last_labels: np.ndarray | None = None

    def find_labels(
        self,
        constraints: Constraints,
        labels: np.ndarray,
        affinities: sparse.csr_array | None = None,
    ) -> Outcome:
        """Start from ``labels``, and prefer moves that lose little of ``affinities``."""
        if constraints.pinned_labels is not None:
            labels = np.where(constraints.pinned_labels >= 0, constraints.pinned_labels, labels)
        if constraints.is_satisfied(labels):
            return Outcome(labels)
        if affinities is None:
            affinities = sparse.csr_array((constraints.node_count, constraints.cluster_count))
        outcome = self._decide(Query(constraints, labels, affinities))
        self.is_proven &= outcome.is_proven
        return outcome

    def is_countable(self, constraints: Constraints) -> bool:
        """Return False if counting refutes the balance."""
        return all(profile.is_possible for profile in self._find_size_profiles(constraints))

    def _decide(self, query: Query) -> Outcome:
        constraints = query.constraints
        is_narrow = np.ptp(constraints.size_bounds, axis=1).max() <= MAX_NARROW_SIZE_RANGE
        if (is_narrow or self._profiles) and not self.is_countable(constraints):
            return Outcome(None)
        if (labels := self._search(query, 1)) is not None:
            return Outcome(labels)
        if not self.is_countable(constraints):
            return Outcome(None)
        program = ClassProgram(constraints, self._context)
        is_small = program.variable_count <= MAX_SMALL_PROGRAM_SIZE
        outcome = self._solve(query, program) if is_small else Outcome(None, is_proven=False)
        if outcome.is_proven or not self._is_thorough:
            return outcome
        # Feasible sizes can be far apart, and single moves do not cross the gaps between them.
        profiles = [] if is_narrow else self._find_size_profiles(constraints)
        sized = [_fix_sizes(query, each.sizes) for each in profiles if each.sizes is not None]
        for variant in [*sized, query]:
            if (labels := self._search(variant, self._long_search_factor)) is not None:
                return Outcome(labels)
        self._long_search_factor = max(self._long_search_factor // 2, MIN_LONG_SEARCH_FACTOR)
        return outcome if is_small else self._solve(query, program)

    def _find_size_profiles(self, constraints: Constraints) -> list[SizeProfile]:
        attributes, profiles = constraints.loads.groups.attribute_indices, []
        for attribute in np.unique(attributes[constraints.group_balances > 0]).tolist():
            balances = constraints.group_balances[attributes == attribute]
            key = (attribute, balances.tobytes(), constraints.size_bounds.tobytes())
            if key not in self._profiles:
                self._profiles[key] = find_size_profile(constraints, attribute, self._context)
            profiles.append(self._profiles[key])
        return profiles

    def _search(self, query: Query, work_factor: int) -> np.ndarray | None:
        if self._budget.is_exhausted:
            return None
        constraints, node_count = query.constraints, query.constraints.node_count
        # A limit on moves would trap the search, so it first ignores that, and then reduces them.
        unlimited = replace(constraints, max_moves=None)
        instance = build_instance(unlimited, connect_anchors(query.affinities))
        search = LocalSearch(unlimited, instance, query.labels, self._rng, self._context)
        work = min(STALLED_WORK_PER_NODE * node_count, MAX_STALLED_WORK)
        search.repair(max(work_factor * work, 3 * node_count))
        labels = search.get_best_labels()
        if labels is not None and not constraints.is_satisfied(labels):
            labels = anneal_moves(unlimited, labels, self._rng, self._context)
        if labels is not None and constraints.is_satisfied(labels):
            return labels
        self._budget.spend(search.work + (0 if labels is None else MAX_LONG_SEARCH_FACTOR * work))
        self.last_labels = search.labels
        return None

    def _solve(self, query: Query, program: ClassProgram) -> Outcome:
        if not program.is_tractable or self._undecided_program_count >= MAX_UNDECIDED_PROGRAM_COUNT:
            return Outcome(None, is_proven=False)
        table, is_proven = program.find_table(MAX_PROGRAM_WORK)
        if table is None:
            self._undecided_program_count += not is_proven
            return Outcome(None, is_proven)
        if query.affinities.nnz and program.variable_count <= MAX_SMALL_PROGRAM_SIZE:
            reference = program.count_nodes(query.labels)
            table = program.minimize_distance(reference, table, MAX_PROGRAM_WORK / 10)
        labels = _apply_table(query, program, table)
        return Outcome(labels, is_proven=labels is not None)


def minimize_moves(
    constraints: Constraints, labels: np.ndarray, rng: np.random.Generator, context: RunContext
) -> np.ndarray:
    """Return feasible labels with the fewest moves found, given any feasible ``labels``."""
    labels = anneal_moves(constraints, labels, rng, context)
    program = ClassProgram(constraints, context)
    # With choices or means, the solver is far slower than the annealing, and no better.
    is_hard = bool(constraints.choices or constraints.mean_differences)
    is_solvable = (
        program.variable_count <= MAX_SMALL_PROGRAM_SIZE if is_hard else program.is_tractable
    )
    if not (is_solvable and constraints.count_moves(labels)):
        return labels
    table = program.minimize_moves(program.count_nodes(labels), MAX_PROGRAM_WORK)
    fewer = _apply_table(Query(constraints, labels, constraints.initial_counts), program, table)
    return labels if fewer is None else fewer


def _apply_table(query: Query, program: ClassProgram, table: np.ndarray) -> np.ndarray | None:
    """Return labels with ``table``, or None if only the solver's tolerance makes it feasible."""
    change = table - program.count_nodes(query.labels)
    labels = apply_table_change(query.labels, program.node_classes, change, query.affinities)
    return labels if query.constraints.is_satisfied(labels) else None


def _fix_sizes(query: Query, sizes: np.ndarray) -> Query:
    """Give the larger ``sizes`` to the larger clusters, with room for nodes of unknown group."""
    bounds, total_size = query.constraints.size_bounds, query.constraints.total_size
    if (bounds == bounds[0]).all():
        sizes = np.sort(sizes)[np.bincount(query.labels, minlength=len(sizes)).argsort().argsort()]
    maxima = np.ceil(sizes * (2 * total_size / sizes.sum() - 1))
    bounds = np.c_[sizes, maxima].clip(bounds[:, :1], bounds[:, 1:])
    return query._replace(constraints=replace(query.constraints, size_bounds=bounds))
