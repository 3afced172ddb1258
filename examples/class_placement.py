"""Assign 120 generated pupils to four classes.

The classes have equal sizes, and match the whole year in gender, need for support and mean test
score. Two twins stay together, two other pupils stay apart, and every pupil gets at least one of
the three friends that they named.
"""

import networkx as nx
import numpy as np
import pandas as pd

from faircut import FairSpectralClustering

rng = np.random.default_rng(0)
pupils = pd.DataFrame(
    {
        "gender": rng.choice(["girl", "boy"], 120),
        "support": rng.choice(["yes", "no"], 120, p=[0.2, 0.8]),
        "score": rng.normal(100, 15, 120).round(),
    },
    index=[f"pupil {number}" for number in range(1, 121)],
)

# Pupils mostly name friends of their own gender and primary school.
school, gender = rng.integers(6, size=120), pupils["gender"].to_numpy()
weights = (1 + 9 * (gender[:, None] == gender)) * (1 + 9 * (school[:, None] == school))
np.fill_diagonal(weights, 0)
choices = nx.DiGraph(
    (pupil, friend)
    for pupil, row in zip(pupils.index, weights, strict=True)
    for friend in rng.choice(pupils.index, 3, replace=False, p=row / row.sum())
)

model = FairSpectralClustering(
    4,
    affinity="precomputed",
    equal_sizes=True,
    directed=True,
    keep_a_neighbour=True,
    random_state=0,
)
model.fit(
    choices,
    sensitive_features=pupils[["gender", "support"]],  # matched to the graph's nodes by name
    covariates=pupils["score"],
    must_link=[("pupil 1", "pupil 2")],
    cannot_link=[("pupil 3", "pupil 4")],
)
# The labels are in the order of the graph's nodes, which differs from that of the frame.
pupils["class"] = classes = pd.Series(model.labels_, index=list(choices))

is_kept = {(pupil, friend): classes[pupil] == classes[friend] for pupil, friend in choices.edges}
unmatched = set(choices) - {pupil for (pupil, _), value in is_kept.items() if value}
print(pd.crosstab(pupils["class"], pupils["gender"]), end="\n\n")
print(pd.crosstab(pupils["class"], pupils["support"]), end="\n\n")
print(pupils.groupby("class")["score"].mean().round(1), end="\n\n")
print(f"Balance: {model.balance_:.2f}")
print(f"Choices kept: {sum(is_kept.values())} of {len(is_kept)}")
print(f"Pupils with none of their choices: {len(unmatched)}")
