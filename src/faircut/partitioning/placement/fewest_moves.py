"""Balance new nodes by the fewest moves away from their cheapest clusters.

Several tables of counts often need equally few moves. Which one the solver returns depends on the
order of the rows below, and stored models must keep their predictions, so do not reorder them.
"""

import numpy as np
from scipy import sparse

from faircut.constraints.class_program import apply_table_change
from faircut.constraints.model import Constraints

# A larger table takes the solver too long for a call that cannot be cancelled.
MAX_TABLE_SIZE, MAX_BRANCH_COUNT = 100, 200


def assign_with_fewest_moves(
    costs: np.ndarray, old_labels: np.ndarray, constraints: Constraints
) -> np.ndarray | None:
    """Return labels for the new nodes, or None if the problem is too large or none are found.

    ``constraints`` are for the old and then the new nodes, and bound only the unweighted balance.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp  # slow to import

    cluster_count, old_count, node_count = costs.shape[1], len(old_labels), constraints.node_count
    cells, cell_count = constraints.loads.rows, constraints.loads.matrix.shape[0]
    if (size := cell_count * cluster_count) > MAX_TABLE_SIZE:
        return None
    labels, loads = np.r_[old_labels, costs.argmin(axis=1)], constraints.loads.matrix.toarray().T
    entries = cells * cluster_count + labels
    current, fixed = (np.bincount(part, minlength=size) for part in (entries, entries[:old_count]))
    columns = constraints.loads.groups.columns
    min_loads, max_loads, min_ratios, max_ratios = constraints.bounds.columns[columns].T
    groups, bases = loads[columns], loads[constraints.loads.bases[columns]]
    is_spread = constraints.group_balances > 0
    above = (groups - min_ratios[:, None] * bases)[min_ratios > 0]
    below = (max_ratios[:, None] * bases - groups)[max_ratios < 1]
    rows = sparse.coo_array(np.vstack([groups[is_spread], loads[:1], above, below]))
    ratio_count, totals = len(above) + len(below), np.bincount(cells)
    lower = np.r_[min_loads[is_spread].clip(-1), 1, np.zeros(ratio_count)]
    upper = np.r_[
        max_loads[is_spread].clip(max=node_count), node_count, np.full(ratio_count, np.inf)
    ]
    sums = sparse.kron(sparse.eye_array(cell_count), np.ones((1, cluster_count)))
    matrix = sparse.vstack([sparse.kron(rows, sparse.eye_array(cluster_count)), sums])
    # The variables are the table, and the number of nodes that leave each of its entries.
    identity, zeros, ones = sparse.eye_array(size), np.zeros(size), np.ones(size)
    result = milp(
        np.r_[zeros, ones],
        integrality=np.r_[ones, zeros],
        bounds=Bounds(np.r_[fixed, zeros], np.r_[totals.repeat(cluster_count), current]),
        constraints=LinearConstraint(
            sparse.block_array([[matrix, None], [identity, identity]], format="csr"),
            np.r_[lower.repeat(cluster_count), totals, current],
            np.r_[upper.repeat(cluster_count), totals, np.full(size, np.inf)],
        ),
        options={"mip_rel_gap": 0.1, "node_limit": MAX_BRANCH_COUNT},
    )
    if result.x is None:
        return None
    change = (np.rint(result.x[:size]).astype(np.int64) - current).reshape(cell_count, -1)
    affinities = sparse.csr_array(1 + costs.max() - costs)
    new_labels = apply_table_change(labels[old_count:], cells[old_count:], change, affinities)
    return new_labels if constraints.is_satisfied(np.r_[old_labels, new_labels]) else None
