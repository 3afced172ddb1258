"""Single rules as data, and the error for rules that cannot all be met."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from faircut.constraints.alignment import NodeNames
from faircut.core.errors import InputError
from faircut.core.formatting import format_count

MAX_LISTED_RULES = 12
MAX_LISTED_NODES, MAX_CONCERNED_NODES = 6, 50


@dataclass(frozen=True)
class Rule:
    """One rule that a user can remove.

    Attributes
    ----------
    kind : str
        "sizes", "together", "apart", "pin", "choice", "mean" or "max_moves".
    text : str
        The rule as a clause, with the user's ids.
    nodes : tuple of int
        Node indices. For a choice, the first is the node that chose the others.
    subject : str or None
        The covariate of a mean, or the cluster of a pin.
    """

    kind: str
    text: str
    nodes: tuple[int, ...] = ()
    subject: str | None = None


class RuleConflictError(InputError):
    """The ``rules`` cannot all be met by non-empty clusters.

    Without any one of them the others can, unless the search for that used up its work budget.
    """

    def __init__(self, message: str, rules: Sequence[Rule] = ()) -> None:
        super().__init__(message)
        self.rules = tuple(rules)


def create_conflict_error(
    rules: Sequence[Rule], cluster_count: int, names: NodeNames
) -> RuleConflictError:
    text = "; ".join(rule.text for rule in rules[:MAX_LISTED_RULES])
    if len(rules) > MAX_LISTED_RULES:
        nodes = list(dict.fromkeys(node for rule in rules for node in rule.nodes))
        text += (
            f"; and {len(rules) - MAX_LISTED_RULES:,} more. They concern "
            f"{format_nodes(nodes, names, MAX_CONCERNED_NODES)}"
        )
    subject = "This rule cannot" if len(rules) == 1 else f"These {len(rules):,} rules cannot all"
    clusters = format_count(cluster_count, "cluster")
    return RuleConflictError(f"{subject} be met with {clusters}: {text}.", rules)


def create_pair_rule(kind: str, pair: Iterable[int], names: NodeNames) -> Rule:
    """Return the rule for a pair whose ``kind`` is "together" or "apart"."""
    nodes = tuple(map(int, pair))
    first, second = (format_nodes([node], names) for node in nodes)
    return Rule(kind, f"{first} and {second} must stay {kind}", nodes)


def create_pin_rule(node: int, cluster_name: Hashable, names: NodeNames) -> Rule:
    text = f"{format_nodes([node], names)} is pinned to cluster {cluster_name}"
    return Rule("pin", text, (int(node),), str(cluster_name))


def create_choice_rule(node: int, chosen: Sequence[int], names: NodeNames) -> Rule:
    options = ("one of " if len(chosen) > 1 else "") + format_nodes(chosen, names)
    text = f"{format_nodes([node], names)} must share a cluster with {options}"
    return Rule("choice", text, (int(node), *map(int, chosen)))


def format_nodes(
    nodes: Sequence[int] | np.ndarray, names: NodeNames, max_count: int = MAX_LISTED_NODES
) -> str:
    """List the first few nodes by the user's ids."""
    listed = [int(node) for node in nodes[:max_count]]
    text = ", ".join(repr(node if names is None else names[node]) for node in listed)
    return text + (f" and {len(nodes) - len(listed):,} more" if len(nodes) > len(listed) else "")
