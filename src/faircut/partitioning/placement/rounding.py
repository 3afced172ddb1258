"""Round the optimum of the assignment's linear program at the lowest cost.

Rounding is local for large counts, but one more member of a rare group can require dozens of other
members. So an integer program picks the table of counts, and pays for the moves that reach it.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from faircut.constraints.class_program import ClassProgram
from faircut.constraints.model import Constraints
from faircut.constraints.solver import Program, solve_program
from faircut.runtime.context import RunContext

MAX_TABLE_SIZE = 400
# Candidate moves into and out of each entry of the table. More are tried if these are used up.
CANDIDATE_COUNTS = (12, 48, 192)
MAX_WORK = 3e6
# The search ends within this fraction of the sum of the nodes' cost ranges from the optimum.
TOLERANCE = 2e-5


def round_assignment(
    constraints: Constraints,
    labels: np.ndarray,
    costs: np.ndarray,
    compute_reduced_costs: Callable[[np.ndarray], np.ndarray],
    context: RunContext,
) -> np.ndarray:
    """Return feasible labels near ``labels``; or those if the table is large or none are found.

    ``constraints`` have no must-link pairs.
    """
    program = ClassProgram(constraints, context)
    if program.variable_count > MAX_TABLE_SIZE:
        return labels
    classes, table = program.node_classes, program.count_nodes(labels)
    members = [np.flatnonzero(classes == index) for index in range(len(table))]
    best, stride = labels, 1 + len(costs) // 2000
    unit = float(np.ptp(costs[::stride], axis=1).mean()) or 1.0
    for count in CANDIDATE_COUNTS:
        selections = [
            _select_moves(nodes, labels, compute_reduced_costs(nodes), count) for nodes in members
        ]
        nodes, targets = np.hstack(selections)
        move_costs = costs[nodes, targets].astype(np.float64) - costs[nodes, labels[nodes]]
        entries = classes[nodes] * table.shape[1] + np.array([labels[nodes], targets])
        extended = _add_moves(program.build_program(), table, nodes, entries, move_costs / unit)
        result = solve_program(extended, context, MAX_WORK, 0.02, TOLERANCE * len(costs))
        if result.values is not None:
            is_made = result.values[len(result.values) - len(nodes) :] > 0.5
            rounded = labels.copy()
            rounded[nodes[is_made]] = targets[is_made]
            best = rounded if constraints.is_satisfied(rounded) else best
        is_exhausted = best is labels or np.abs(program.count_nodes(best) - table).max() >= count
        if not (is_exhausted and result.is_proven) or table.sum(axis=1).max() <= count:
            break
    return best


def _select_moves(
    nodes: np.ndarray, labels: np.ndarray, reduced_costs: np.ndarray, count: int
) -> np.ndarray:
    """Return the nodes and targets of the ``count`` best moves into and out of each cluster."""
    labels = labels[nodes]
    reduced_costs[np.arange(len(nodes)), labels] = np.inf
    is_selected, margins = np.zeros(reduced_costs.shape, dtype=bool), reduced_costs.min(axis=1)
    for cluster in range(reduced_costs.shape[1]):
        is_selected[_find_smallest(reduced_costs[:, cluster], count), cluster] = True
        rows = np.flatnonzero(labels == cluster)
        rows = rows[_find_smallest(margins[rows], count)]
        is_selected[rows[:, None], reduced_costs[rows].argsort(axis=1)[:, :2]] = True
    rows, targets = np.nonzero(is_selected & np.isfinite(reduced_costs))
    return np.array([nodes[rows], targets])


def _find_smallest(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(values, count)[:count] if len(values) > count else np.arange(len(values))


def _add_moves(
    program: Program, table: np.ndarray, nodes: np.ndarray, entries: np.ndarray, costs: np.ndarray
) -> Program:
    """Append a variable for each move from the table's entry ``entries[0]`` to ``entries[1]``.

    For an integer table, the moves are a flow problem, so they need not be integer variables.
    """
    moves, ones = np.arange(len(nodes)), np.ones(len(nodes))
    departures, arrivals = (
        sparse.csr_array((ones, (rows, moves)), shape=(table.size, len(nodes))) for rows in entries
    )
    distinct, owners = np.unique(nodes, return_inverse=True)
    blocks = [
        [program.matrix, None],
        [sparse.eye_array(table.size, len(program.costs)), departures - arrivals],
        [None, sparse.csr_array((ones, (owners, moves)), shape=(len(distinct), len(nodes)))],
    ]
    row_bounds = [table.reshape(-1, 1).repeat(2, axis=1), np.tile([0, 1], (len(distinct), 1))]
    return Program(
        np.r_[program.costs, costs],
        np.vstack([program.bounds, np.c_[0 * ones, ones]]),
        sparse.block_array(blocks),
        np.vstack([program.row_bounds, *row_bounds]),
        np.pad(np.asarray(program.is_integer), (0, len(nodes))),
    )
