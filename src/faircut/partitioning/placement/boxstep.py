"""One step of the assignment solver: a linear program over a few candidate moves."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from faircut.constraints.loads import NodeLoads
from faircut.constraints.solver import Program, solve_program
from faircut.runtime.context import RunContext


class Moves(NamedTuple):
    """Candidate moves. Each stands for as many equal moves as its multiplicity."""

    nodes: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    reduced_costs: np.ndarray
    multiplicities: np.ndarray


class Step(NamedTuple):
    """``fractions`` is per move; the other arrays have the shape (cluster_count, column_count)."""

    fractions: np.ndarray
    prices: np.ndarray
    cluster_loads: np.ndarray
    slacks: np.ndarray


def solve_step(
    load_program: Program,
    loads: NodeLoads,
    cluster_loads: np.ndarray,
    prices: np.ndarray,
    moves: Moves,
    max_price_changes: np.ndarray,
    context: RunContext,
) -> Step | None:
    """Make the moves that meet the bounds at the lowest cost, or return None on numerical failure.

    The variables are the moves, the cluster loads, and two slacks for each load. The cost of a
    slack is what limits the change of the load's price.
    """
    (cluster_count, column_count), load_count = cluster_loads.shape, cluster_loads.size
    move_count, ratios = len(moves.nodes), load_program.matrix
    entries = loads.matrix[loads.rows[moves.nodes]].tocoo()
    # A node with several candidate moves may make only one.
    _, owners, move_counts = np.unique(moves.nodes, return_inverse=True, return_counts=True)
    shared = np.flatnonzero(move_counts[owners] > 1)
    _, firsts, shared_rows = np.unique(owners[shared], return_index=True, return_inverse=True)
    indices, first_shared_row = np.arange(load_count), load_count + ratios.shape[0]
    blocks = [  # values, rows, columns
        (entries.data, moves.targets[entries.row] * column_count + entries.col, entries.row),
        (-entries.data, moves.sources[entries.row] * column_count + entries.col, entries.row),
        *(
            (np.full(load_count, sign), indices, move_count + block * load_count + indices)
            for block, sign in enumerate([-1.0, 1.0, -1.0])
        ),
        (ratios.data, load_count + ratios.row, move_count + ratios.col),
        (np.ones(len(shared)), first_shared_row + shared_rows, shared),
    ]
    values, rows, columns = map(np.concatenate, zip(*blocks, strict=True))
    shape = (first_shared_row + len(firsts), move_count + 3 * load_count)
    scale = max_price_changes.min()
    bounds = [
        np.c_[np.zeros(move_count), moves.multiplicities],
        load_program.bounds,
        np.tile([0, np.inf], (2 * load_count, 1)),
    ]
    row_bounds = [
        -cluster_loads.reshape(-1, 1).repeat(2, axis=1),
        load_program.row_bounds,
        np.c_[np.full(len(firsts), -np.inf), moves.multiplicities[shared[firsts]]],
    ]
    program = Program(
        np.r_[moves.reduced_costs, -prices.ravel(), np.tile(max_price_changes, 2 * cluster_count)]
        / scale,
        np.vstack(bounds),
        sparse.csc_array((values, (rows, columns)), shape=shape),
        np.vstack(row_bounds),
    )
    result = solve_program(program, context)
    if result.values is None or not result.is_proven:
        return None
    new_loads, excess, deficit = result.values[move_count:].reshape(3, *prices.shape)
    return Step(
        result.values[:move_count] / moves.multiplicities,
        prices - scale * result.duals[:load_count].reshape(prices.shape),
        new_loads,
        excess + deficit,
    )
