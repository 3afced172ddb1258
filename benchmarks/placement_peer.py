"""A school's rules as a direct CP-SAT model."""

import os

import numpy as np

from benchmarks.placement_data import MAX_MEAN_DIFFERENCE, MIN_BALANCE


def solve_with_cp_sat(school, seconds, initial_labels=None):
    """Keep the most choices or, given initial labels, move the fewest pupils.

    Return the labels, or None, and the solver's status. ``seconds`` excludes building the model.
    """
    from ortools.sat.python import cp_model  # cannot share a process with every release of highspy

    model, pupil_count, classes = cp_model.CpModel(), len(school.scores), range(len(school.sizes))
    x = np.array([[model.new_bool_var("") for _ in classes] for _ in range(pupil_count)])
    total = cp_model.LinearExpr.weighted_sum
    for row, pin in zip(x, school.pins, strict=True):
        model.add_exactly_one(row)
        if pin >= 0:
            model.add(row[pin] == 1)
    scores, percent = school.scores.astype(int), round(100 * MIN_BALANCE)
    max_difference = int(MAX_MEAN_DIFFERENCE * scores.std() * pupil_count)
    for column, (lower, upper) in zip(x.T.tolist(), school.sizes, strict=True):
        size = model.new_int_var(lower, upper, "")
        model.add(total(column, [1] * pupil_count) == size)
        for codes in school.groups.values():
            for group, group_size in enumerate(np.bincount(codes).tolist()):
                count = pupil_count * total(column, (codes == group).astype(int).tolist())
                model.add(100 * count >= percent * group_size * size)
                model.add(percent * count <= 100 * group_size * size)
        difference = total(column, (pupil_count * scores - scores.sum()).tolist())
        model.add(difference <= max_difference * size)
        model.add(difference >= -max_difference * size)
        for first, second in school.together:
            model.add(column[first] == column[second])
        for first, second in school.apart:
            model.add_at_most_one(column[first], column[second])
        for pupil, chosen in enumerate(school.choices):
            if (chosen >= 0).any():
                model.add_bool_or(
                    [~column[pupil], *(column[other] for other in chosen[chosen >= 0])]
                )
    if initial_labels is None:
        pairs, counts = np.unique(np.sort(school.choice_pairs), axis=0, return_counts=True)
        kept = [model.new_bool_var("") for _ in pairs]
        for is_kept, (first, second) in zip(kept, pairs, strict=True):
            for one, other in zip(x[first], x[second], strict=True):
                model.add_bool_or([~is_kept, ~one, other])
                model.add_bool_or([~is_kept, one, ~other])
        model.maximize(total(kept, counts.tolist()))
    else:
        pupils = np.flatnonzero(initial_labels >= 0)
        model.maximize(sum(x[pupils, initial_labels[pupils]]))
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = seconds
    solver.parameters.num_workers = os.process_cpu_count()
    status = solver.solve(model)
    labels = None
    if status in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        labels = np.array([[solver.value(variable) for variable in row] for row in x]).argmax(
            axis=1
        )
    return labels, solver.status_name(status).lower()
