"""Number the single rules of constraints, so that subsets of them can be tested."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from faircut.constraints.conflicts import (
    Rule,
    create_choice_rule,
    create_pair_rule,
    create_pin_rule,
)
from faircut.constraints.loads import SIZE_COLUMN
from faircut.constraints.model import Constraints
from faircut.constraints.pairs import Pairs
from faircut.core.formatting import format_count

MAX_LISTED_SIZES = 8


class RuleIndex:
    """Every rule but balance.

    Attributes
    ----------
    kinds : ndarray of shape (rule_count,)
    incidence : csr_array of shape (rule_count, node_count)
        The nodes that each rule names.
    """

    def __init__(self, constraints: Constraints) -> None:
        self._constraints = constraints
        pairs, choices, pins = constraints.pairs, constraints.choices, constraints.pinned_labels
        self._pinned = np.empty(0, dtype=np.int64) if pins is None else np.flatnonzero(pins >= 0)
        nodes = sparse.eye_array(constraints.node_count, format="csr")
        global_counts = {
            "sizes": int(constraints.has_size_bounds),
            "mean": len(constraints.mean_differences),
            "max_moves": int(constraints.max_moves is not None),
        }
        blocks = {
            **{
                kind: sparse.csr_array((count, constraints.node_count))
                for kind, count in global_counts.items()
            },
            "pin": nodes[self._pinned],
            "together": nodes[pairs.must_link[:, 0]] + nodes[pairs.must_link[:, 1]],
            "apart": nodes[pairs.cannot_link[:, 0]] + nodes[pairs.cannot_link[:, 1]],
            "choice": nodes[choices.owners] + choices.targets,
        }
        counts = [block.shape[0] for block in blocks.values()]
        self.kinds = np.repeat(list(blocks), counts)
        self.incidence = sparse.vstack(list(blocks.values()), format="csr")
        self._offsets = np.concatenate([np.arange(count) for count in counts])

    def select_rules(self, rules: np.ndarray) -> Constraints:
        """Return the constraints with only ``rules``."""
        constraints, pairs = self._constraints, self._constraints.pairs

        def select(kind: str) -> np.ndarray:
            return np.sort(self._offsets[rules[self.kinds[rules] == kind]])

        size_bounds, pins = constraints.size_bounds, constraints.pinned_labels
        if not len(select("sizes")):
            any_size = [not constraints.loads.is_weighted, constraints.total_size]
            size_bounds = np.tile(any_size, (constraints.cluster_count, 1))
        if pins is not None:
            is_kept = np.isin(np.arange(len(pins)), self._pinned[select("pin")])
            pins = np.where(is_kept, pins, -1)
        means, has_moves = list(constraints.mean_differences.items()), len(select("max_moves"))
        must_link, cannot_link = pairs.must_link, pairs.cannot_link
        return replace(
            constraints,
            size_bounds=size_bounds,
            mean_differences=dict(means[index] for index in select("mean")),
            pairs=Pairs(
                pairs.node_count, must_link[select("together")], cannot_link[select("apart")]
            ),
            choices=constraints.choices.select(select("choice")),
            pinned_labels=pins,
            initial_counts=constraints.initial_counts if has_moves else None,
            max_moves=constraints.max_moves if has_moves else None,
        )

    def find_violated_rules(self, labels: np.ndarray) -> np.ndarray:
        """Return whether ``labels`` violate each rule."""
        constraints, pins = self._constraints, self._constraints.pinned_labels
        is_violated = np.zeros(len(self.kinds), dtype=bool)
        violations = constraints.compute_violations(constraints.compute_cluster_loads(labels))
        mean_columns = [
            constraints.loads.mean_columns[name] for name in constraints.mean_differences
        ]
        is_violated[self.kinds == "sizes"] = violations[:, SIZE_COLUMN].any()
        is_violated[self.kinds == "mean"] = violations[:, mean_columns].any(axis=0)
        is_violated[self.kinds == "max_moves"] = constraints.count_moves(labels) > (
            constraints.max_moves or 0
        )
        if pins is not None:
            is_violated[self.kinds == "pin"] = (labels != pins)[self._pinned]
        is_violated[self.kinds == "together"] = np.not_equal(*labels[constraints.pairs.must_link.T])
        is_violated[self.kinds == "apart"] = np.equal(*labels[constraints.pairs.cannot_link.T])
        is_violated[self.kinds == "choice"] = constraints.choices.count_met_targets(labels) == 0
        return is_violated

    def create_rule(self, rule: int) -> Rule:
        constraints, names = self._constraints, self._constraints.node_names
        kind, offset = str(self.kinds[rule]), self._offsets[rule]
        match kind:
            case "sizes":
                return Rule(kind, self._describe_sizes())
            case "mean":
                name, difference = list(constraints.mean_differences.items())[offset]
                text = (
                    f"each cluster's mean of {name!r} must be within {difference:g} standard "
                    "deviations of the overall mean"
                )
                return Rule(kind, text, subject=name)
            case "max_moves":
                return Rule(
                    kind, f"at most {format_count(constraints.max_moves or 0, 'node')} may move"
                )
            case "pin":
                assert constraints.pinned_labels is not None
                node = self._pinned[offset]
                name = constraints.get_cluster_name(constraints.pinned_labels[node])
                return create_pin_rule(node, name, names)
            case "choice":
                chosen = constraints.choices.targets[[offset]].indices
                return create_choice_rule(constraints.choices.owners[offset], chosen, names)
        pairs = constraints.pairs.must_link if kind == "together" else constraints.pairs.cannot_link
        return create_pair_rule(kind, pairs[offset], names)

    def _describe_sizes(self) -> str:
        constraints = self._constraints
        ranges = [
            " to ".join(f"{end:,.10g}" for end in np.unique(ends))
            for ends in constraints.size_bounds * constraints.loads.weight_unit
        ]
        if len(set(ranges)) == 1:
            return f"each cluster's size must be {ranges[0]}"
        listed = [
            f"{text} for {constraints.get_cluster_name(cluster)}"
            for cluster, text in enumerate(ranges[:MAX_LISTED_SIZES])
        ]
        return f"the sizes must be {', '.join(listed)}" + ", ..." * (len(ranges) > len(listed))
