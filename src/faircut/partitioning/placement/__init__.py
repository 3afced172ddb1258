"""The constraint engine: the exact step, and the local search for tightly constrained problems."""

from faircut.partitioning.placement.assignment import AssignmentSolver
from faircut.partitioning.placement.enforcement import Solution, enforce_constraints
from faircut.partitioning.placement.explanation import report_balance
from faircut.partitioning.placement.graphs import is_placement_problem, place_nodes
from faircut.partitioning.placement.new_nodes import assign_new_nodes

__all__ = [
    "AssignmentSolver",
    "Solution",
    "assign_new_nodes",
    "enforce_constraints",
    "is_placement_problem",
    "place_nodes",
    "report_balance",
]
