"""Reduce infeasible rules to a small set that is still infeasible."""

import numpy as np
from scipy import sparse

from faircut.constraints.class_program import ClassProgram
from faircut.constraints.conflicts import Rule
from faircut.constraints.model import Constraints
from faircut.constraints.relaxation import accept_maximal_subset
from faircut.constraints.rule_index import RuleIndex
from faircut.constraints.solver import Program, solve_program
from faircut.partitioning.placement.feasibility import MAX_PROGRAM_WORK, Outcome
from faircut.runtime.context import RunContext

# For all programs of one diagnosis, in variables.
MAX_DIAGNOSIS_WORK = 200_000
MIN_QUERY_WORK, UNDECIDED_QUERY_WORK = 500, 40_000
# Among this many rules, the smallest conflict is searched for, not just an irreducible one.
MAX_EXHAUSTIVE_RULE_COUNT = 30


def find_conflict(
    constraints: Constraints, labels: np.ndarray, is_proven: bool, context: RunContext
) -> list[Rule] | None:
    """Return conflicting rules, or None if no conflict could be proven.

    Parameters
    ----------
    constraints : Constraints
        Without balance.
    labels : ndarray of shape (node_count,)
        Where a local search ended. The rules near its violations are tried first.
    is_proven : bool
        Whether all the rules together are known to conflict.
    """
    index = RuleIndex(constraints)
    diagnosis, node_rules = _Diagnosis(index, context), _rank_node_rules(index, constraints, labels)
    global_rules = np.flatnonzero(np.diff(index.incidence.indptr) == 0)
    size_rules = global_rules[index.kinds[global_rules] == "sizes"]
    # Means and moves make nodes distinct, so the programs without them are far smaller.
    candidates = (
        np.r_[rules, node_rules[:count]]
        for rules in [size_rules, global_rules][len(size_rules) == len(global_rules) :]
        for count in np.unique(np.minimum(8 * 4 ** np.arange(4), len(node_rules)))
    )
    conflict = next(filter(diagnosis.is_infeasible, candidates), None)
    if conflict is None and not is_proven:
        return None
    conflict = diagnosis.reduce_conflict(
        np.r_[global_rules, node_rules] if conflict is None else conflict
    )
    if len(index.kinds) <= MAX_EXHAUSTIVE_RULE_COUNT:
        conflict = diagnosis.find_smallest(conflict)
    return [index.create_rule(rule) for rule in np.sort(conflict)]


class _Diagnosis:
    """Tests subsets of the rules, within one budget."""

    def __init__(self, index: RuleIndex, context: RunContext) -> None:
        self._index, self._context = index, context
        self._budget = context.create_budget(MAX_DIAGNOSIS_WORK)

    def is_infeasible(self, rules: np.ndarray) -> bool:
        """Return whether ``rules`` are proven to conflict."""
        labels, is_proven = self._solve(rules)
        return labels is None and is_proven

    def reduce_conflict(self, conflict: np.ndarray) -> np.ndarray:
        """Remove every rule, from the last to the first, without which the rest still conflict."""

        def try_removal(rules: np.ndarray) -> bool:
            nonlocal conflict
            fewer = conflict[~np.isin(conflict, rules)]
            if is_removable := self.is_infeasible(fewer):
                conflict = fewer
            return is_removable

        accept_maximal_subset(conflict[::-1], try_removal)
        return conflict

    def find_smallest(self, conflict: np.ndarray) -> np.ndarray:
        """Return a conflict with the fewest rules, or ``conflict`` if the budget ends first.

        Any labels violate some rule of every conflict. So the smallest set with a violated rule for
        all labels found so far is either a smallest conflict, or is met by new labels.
        """
        rule_count = len(self._index.kinds)
        violated_sets = [np.ones(rule_count)]
        while not self._budget.is_exhausted:
            program = Program(
                np.ones(rule_count),
                np.tile([0.0, 1.0], (rule_count, 1)),
                sparse.coo_array(np.array(violated_sets)),
                np.tile([1, np.inf], (len(violated_sets), 1)),
                np.ones(rule_count),
            )
            values = solve_program(program, self._context, MAX_PROGRAM_WORK).values
            if values is None or len(candidate := np.flatnonzero(values > 0.5)) >= len(conflict):
                break
            labels, is_proven = self._solve(candidate)
            if labels is None:
                return candidate if is_proven else conflict
            violated_sets.append(self._index.find_violated_rules(labels))
        return conflict

    def _solve(self, rules: np.ndarray) -> Outcome:
        if self._budget.is_exhausted:
            return Outcome(None, is_proven=False)
        selected = self._index.select_rules(rules)
        unit_ids = selected.pairs.unit_ids
        program = ClassProgram(selected.contract_nodes(unit_ids), self._context)
        self._budget.spend(MIN_QUERY_WORK)
        if not program.is_tractable:
            return Outcome(None, is_proven=False)
        table, is_proven = program.find_table(MAX_PROGRAM_WORK)
        is_decided = is_proven or table is not None
        self._budget.spend(program.variable_count if is_decided else UNDECIDED_QUERY_WORK)
        if table is None:
            return Outcome(None, is_proven)
        labels = np.empty(len(program.node_classes), dtype=np.int64)
        clusters = np.tile(np.arange(table.shape[1]), len(table))
        labels[program.node_classes.argsort()] = clusters.repeat(table.ravel())
        return Outcome(labels[unit_ids])


def _rank_node_rules(index: RuleIndex, constraints: Constraints, labels: np.ndarray) -> np.ndarray:
    """Order the rules that name nodes by their proximity to the violations of ``labels``."""
    incidence = index.incidence
    sizes = np.bincount(labels, constraints.loads.sizes, constraints.cluster_count)
    is_oversized = (sizes > constraints.size_bounds[:, 1])[labels]
    # A rule with fewer nodes leaves less freedom, and so is more likely to be in a conflict.
    lengths = np.diff(incidence.indptr)
    weights = 1 / lengths.clip(1) ** 2
    scores = sources = weights * (index.find_violated_rules(labels) + incidence @ is_oversized / 10)
    for _ in range(10):
        node_scores = incidence.T @ scores / (1 + incidence.sum(axis=0))
        scores = sources + weights * (incidence @ node_scores)
    order = np.lexsort((lengths, -scores))
    return order[lengths[order] > 0]
