"""Linear and integer programs, solved by HiGHS: deterministic, bounded by work, and cancellable."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from faircut.runtime.context import RunContext

CANCELLATION_POLL_SECONDS = 0.05
OPTIONS = {
    "output_flag": False,
    "threads": 1,
    "mip_feasibility_tolerance": 1e-8,
    # These heuristics solve nested programs without checkpoints, so their work is not counted.
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
}


@dataclass(frozen=True)
class Program:
    """Minimize ``costs @ x`` subject to ``bounds`` on x and ``row_bounds`` on ``matrix @ x``.

    Both kinds of bounds have two columns, for the minimum and the maximum.
    """

    costs: np.ndarray
    bounds: np.ndarray
    matrix: sparse.sparray
    row_bounds: np.ndarray
    is_integer: np.ndarray | None = None


@dataclass(frozen=True)
class ProgramResult:
    """``is_proven`` means that ``values`` is optimal or, if it is None, that none is feasible."""

    values: np.ndarray | None
    duals: np.ndarray
    is_proven: bool


def solve_program(
    program: Program,
    context: RunContext,
    max_work: float = np.inf,
    relative_gap: float = 0.0,
    absolute_gap: float = 1e-6,
    start: np.ndarray | None = None,
) -> ProgramResult:
    """Solve a program.

    Parameters
    ----------
    max_work : float
        For an integer program: the limit on nonzeros × checkpoints. HiGHS has a checkpoint after
        each node and each round of cuts, at the same points of the search on every machine.
    relative_gap, absolute_gap : float
    start : ndarray or None
        Feasible values of the first variables.
    """
    import highspy  # deferred: most fits need no solver

    matrix, is_integer = sparse.csc_array(program.matrix), program.is_integer
    highs: Any = highspy.Highs()
    options = {**OPTIONS, "mip_rel_gap": relative_gap, "mip_abs_gap": absolute_gap}
    for name, value in options.items():
        highs.setOptionValue(name, value)
    if is_integer is None:
        highs.setOptionValue("presolve", "off")
        is_integer = np.zeros(len(program.costs))
    highs.passModel(
        *matrix.shape[::-1],
        matrix.nnz,
        int(highspy.MatrixFormat.kColwise),
        int(highspy.ObjSense.kMinimize),
        0.0,
        program.costs,
        *program.bounds.T,
        *program.row_bounds.T,
        matrix.indptr,
        matrix.indices,
        matrix.data,
        is_integer.astype(np.int32),
    )
    if start is not None:
        highs.setSolution(len(start), np.arange(len(start), dtype=np.int32), start)
    _run_solver(highs, max_work / max(matrix.nnz, 1000), context)
    status, solution = highs.getModelStatus(), highs.getSolution()
    is_feasible = highs.getInfo().primal_solution_status == int(highspy.kSolutionStatusFeasible)
    return ProgramResult(
        np.array(solution.col_value) if is_feasible else None,
        np.array(solution.row_dual),
        status in (highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kInfeasible),
    )


def _run_solver(highs: Any, max_checkpoint_count: float, context: RunContext) -> None:
    """Run HiGHS in a thread of its own, so that this one can receive Ctrl-C."""
    checkpoint_count, is_abandoned = 0, False

    def on_checkpoint(event: Any) -> None:
        nonlocal checkpoint_count
        checkpoint_count += 1
        if is_abandoned or checkpoint_count > max_checkpoint_count:
            event.interrupt()

    def on_simplex_iteration(event: Any) -> None:
        if is_abandoned:
            event.interrupt()

    highs.cbMipInterrupt.subscribe(on_checkpoint)
    highs.cbSimplexInterrupt.subscribe(on_simplex_iteration)
    thread = threading.Thread(target=highs.run, name="faircut-solver")
    thread.start()
    try:
        while thread.is_alive():
            thread.join(CANCELLATION_POLL_SECONDS)
            context.raise_if_cancelled()
    finally:
        is_abandoned = True
