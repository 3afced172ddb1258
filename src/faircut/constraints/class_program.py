"""The exact integer program: how many nodes of each equivalence class go to each cluster.

Nodes are equivalent if they have the same bounded loads, pin and initial label, and are in no pair
or choice. So without weights and covariates, the program's size does not grow with the node count.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from faircut.constraints.loads import SIZE_COLUMN
from faircut.constraints.model import Constraints
from faircut.constraints.solver import Program, ProgramResult, solve_program
from faircut.constraints.violations import MAX_LOAD, MAX_RATIO, MIN_LOAD, MIN_RATIO, UNBOUNDED
from faircut.runtime.context import RunContext

# Beyond these, the solver works for too long before its first checkpoint.
MAX_VARIABLE_COUNT, MAX_CLUSTER_COUNT = 5000, 100


def build_load_program(constraints: Constraints) -> Program:
    """Return the bounds on the cluster loads, whose variables are ordered by cluster."""
    sizes, columns, bases = constraints.bounds
    cluster_count, identity = constraints.cluster_count, sparse.eye_array(len(bases), format="csr")
    bounds = np.tile(columns[:, [MIN_LOAD, MAX_LOAD]], (cluster_count, 1, 1))
    bounds[:, SIZE_COLUMN] = sizes
    bounds = np.where(np.abs(bounds) < UNBOUNDED, bounds, np.copysign(np.inf, bounds)).reshape(
        -1, 2
    )
    bounded = np.flatnonzero(columns[:, MAX_RATIO] < UNBOUNDED)
    loads, base_loads = identity[bounded], identity[bases[bounded]]
    above_minimum = loads - base_loads.multiply(columns[bounded, MIN_RATIO, None])
    below_maximum = base_loads.multiply(columns[bounded, MAX_RATIO, None]) - loads
    rows = sparse.vstack([above_minimum, below_maximum])
    matrix = sparse.kron(sparse.eye_array(cluster_count), rows, format="coo")
    return Program(
        np.zeros(len(bounds)), bounds, matrix, np.tile([0, np.inf], (matrix.shape[0], 1))
    )


class ClassProgram:
    """The program for constraints without must-link pairs.

    A *table* of shape (class_count, cluster_count) is a solution.
    """

    def __init__(self, constraints: Constraints, context: RunContext) -> None:
        self._constraints, self._context = constraints, context
        columns, bases = constraints.bounds.columns, constraints.bounds.bases
        is_bounded = (np.abs(columns) < UNBOUNDED).any(axis=1)
        is_bounded[bases[is_bounded]] = is_bounded[SIZE_COLUMN] = True
        self._loads = sparse.csr_array(constraints.loads.matrix.multiply(is_bounded))
        self.node_classes, self._representatives = self._find_classes()
        self._totals = np.bincount(self.node_classes)

    @property
    def variable_count(self) -> int:
        return len(self._totals) * self._constraints.cluster_count

    @property
    def is_tractable(self) -> bool:
        constraints = self._constraints
        # Real-valued loads make the solver's rounds of cuts far slower.
        weight = 2 if constraints.mean_differences or constraints.loads.is_weighted else 1
        is_narrow = constraints.cluster_count <= MAX_CLUSTER_COUNT
        return is_narrow and weight * self.variable_count <= MAX_VARIABLE_COUNT

    def count_nodes(self, labels: np.ndarray) -> np.ndarray:
        """Return the table of ``labels``."""
        cluster_count = self._constraints.cluster_count
        indices = self.node_classes * cluster_count + labels
        return np.bincount(indices, minlength=self.variable_count).reshape(-1, cluster_count)

    def find_table(self, max_work: float) -> tuple[np.ndarray | None, bool]:
        """Return any table, or None and whether it is proven that there is none."""
        result = solve_program(self.build_program(), self._context, max_work)
        return self._extract_table(result), result.is_proven

    def minimize_moves(self, start: np.ndarray, max_work: float) -> np.ndarray:
        """Return a table that moves the fewest nodes from their initial labels."""
        program = self.build_program()
        program.costs[: start.size] = self._compute_move_costs()
        result = solve_program(program, self._context, max_work, start=start.ravel())
        return start if (table := self._extract_table(result)) is None else table

    def minimize_distance(
        self, reference: np.ndarray, start: np.ndarray, max_work: float
    ) -> np.ndarray:
        """Return a table that few moves reach from the table ``reference``."""
        program, count = self.build_program(), reference.size
        # One more variable for each entry: the number of nodes that leave it.
        counts, departures = sparse.eye_array(count, len(program.costs)), sparse.eye_array(count)
        unbounded = np.full(count, np.inf)
        program = Program(
            np.r_[program.costs, np.ones(count)],
            np.vstack([program.bounds, np.c_[np.zeros(count), reference.ravel()]]),
            sparse.block_array([[program.matrix, None], [counts, departures]]),
            np.vstack([program.row_bounds, np.c_[reference.ravel(), unbounded]]),
            np.pad(np.asarray(program.is_integer), (0, count)),
        )
        result = solve_program(program, self._context, max_work, 0.1, start=start.ravel())
        return start if (table := self._extract_table(result)) is None else table

    def _find_classes(self) -> tuple[np.ndarray, np.ndarray]:
        """Group the nodes by a random projection of their properties."""
        constraints, rng = self._constraints, np.random.default_rng(0)
        keys = (self._loads @ rng.random(self._loads.shape[1]))[constraints.loads.rows]
        if constraints.pinned_labels is not None:
            keys += rng.random(constraints.cluster_count + 1)[constraints.pinned_labels]
        if constraints.initial_counts is not None:
            keys += constraints.initial_counts @ rng.random(constraints.cluster_count)
        choices = constraints.choices
        related = np.r_[
            constraints.pairs.cannot_link.ravel(), choices.owners, choices.targets.indices
        ]
        keys[related] = np.floor(keys.max()) + 1 + related
        _, representatives, node_classes = np.unique(keys, return_index=True, return_inverse=True)
        return node_classes, representatives

    def build_program(self) -> Program:
        """The variables are the table, row by row, and then the cluster loads."""
        constraints, totals = self._constraints, self._totals
        cluster_count, choices = constraints.cluster_count, constraints.choices
        load_program = build_load_program(constraints)
        class_loads = self._loads[constraints.loads.rows[self._representatives]]
        classes, clusters = (
            sparse.eye_array(len(totals), format="csr"),
            sparse.eye_array(cluster_count),
        )
        # `kron` orders the sums by column; the load variables are ordered by cluster.
        order = np.arange(len(load_program.costs)).reshape(-1, cluster_count).T.ravel()
        sums = sparse.kron(class_loads.T, clusters, format="csr")[order]

        first, second = self.node_classes[constraints.pairs.cannot_link.T]
        targets = choices.targets[:, self._representatives].astype(np.float64)
        targets = targets - classes[self.node_classes[choices.owners]]
        blocks: list[tuple[Any, Any, Any, Any]] = [  # for the table and the loads; row bounds
            (sums, -sparse.eye_array(sums.shape[0]), 0, 0),
            (sparse.kron(classes, np.ones((1, cluster_count))), None, totals, totals),
            (sparse.kron(classes[first] + classes[second], clusters), None, -np.inf, 1),
            (sparse.kron(targets, clusters), None, 0, np.inf),
        ]
        if constraints.max_moves is not None:
            moves = sparse.coo_array(self._compute_move_costs()[None])
            blocks.append((moves, None, -np.inf, constraints.max_moves))
        row_bounds = [
            np.column_stack([np.broadcast_to(end, matrix.shape[0]) for end in ends])
            for matrix, _, *ends in blocks
        ]
        maxima = np.outer(totals, np.ones(cluster_count))
        if constraints.pinned_labels is not None:
            pins = constraints.pinned_labels[self._representatives, None]
            maxima *= (pins < 0) | (pins == np.arange(cluster_count))
        is_fractional = np.bincount(class_loads.indices, class_loads.data % 1, class_loads.shape[1])
        return replace(
            load_program,
            costs=np.zeros(maxima.size + sums.shape[0]),
            bounds=np.vstack([np.c_[np.zeros(maxima.size), maxima.ravel()], load_program.bounds]),
            matrix=sparse.block_array([*(row[:2] for row in blocks), (None, load_program.matrix)]),
            row_bounds=np.vstack([*row_bounds, load_program.row_bounds]),
            is_integer=np.r_[np.ones(maxima.size), np.tile(is_fractional == 0, cluster_count)],
        )

    def _compute_move_costs(self) -> np.ndarray:
        assert self._constraints.initial_counts is not None
        counts = self._constraints.initial_counts[self._representatives].toarray()
        return (counts.sum(axis=1, keepdims=True) - counts).ravel()

    def _extract_table(self, result: ProgramResult) -> np.ndarray | None:
        if result.values is None:
            return None
        counts = np.rint(result.values[: self.variable_count]).astype(np.int64)
        return counts.reshape(len(self._totals), -1)


def apply_table_change(
    labels: np.ndarray, node_classes: np.ndarray, change: np.ndarray, affinities: sparse.csr_array
) -> np.ndarray:
    """Move nodes so that their table changes by ``change``, those that lose least first."""
    labels, change = labels.copy(), change.copy()
    nodes = np.flatnonzero(change[node_classes, labels] < 0)
    if not len(nodes):
        return labels
    candidates = affinities[nodes].tocoo()
    is_own = candidates.col == labels[nodes][candidates.row]
    own = np.bincount(candidates.row[is_own], candidates.data[is_own], len(nodes))
    is_open = change[node_classes[nodes][candidates.row], candidates.col] > 0
    # Target -1 stands for any cluster that lacks the node's class.
    movers = np.r_[nodes[candidates.row[is_open]], nodes]
    targets = np.r_[candidates.col[is_open], np.full(len(nodes), -1)]
    order = np.argsort(np.r_[(own[candidates.row] - candidates.data)[is_open], own], kind="stable")
    remaining = change.clip(0).sum()
    for node, target in zip(movers[order].tolist(), targets[order].tolist(), strict=True):
        row, source = change[node_classes[node]], labels[node]
        if row[source] < 0 and row[target := target if target >= 0 else row.argmax()] > 0:
            row[source] += 1
            row[target] -= 1
            labels[node] = target
            if not (remaining := remaining - 1):
                break
    return labels
