"""Segment customers so that no offer goes mostly to one age band, then score new customers.

The customers are generated. Younger ones are likelier to shop by app, so plain segments follow age
although age is not a feature.
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import sklearn
from sklearn.pipeline import make_pipeline

from faircut import FairSpectralClustering, TablePreparer, load_model, metrics, save_model

sklearn.set_config(enable_metadata_routing=True)  # so that a pipeline forwards the groups


def make_customers(count, rng):
    is_young = rng.random(count) < 0.4
    shopper_types = rng.integers(3, size=count)
    uses_app = rng.random(count) < np.where(is_young, 0.75, 0.3)
    baskets = rng.normal(np.array([20, 55, 110])[shopper_types], 9)
    return pl.DataFrame(
        {
            "age_band": np.where(is_young, "under 35", "35 or over"),
            "channel": np.where(uses_app, "app", "shop"),
            "visits": rng.poisson(np.array([60, 25, 8])[shopper_types]),
            "basket": pl.Series(np.where(rng.random(count) < 0.02, np.nan, baskets)).fill_nan(None),
        }
    )


def make_model():
    return make_pipeline(
        TablePreparer(ignore="age_band"), FairSpectralClustering(4, random_state=0)
    )


rng = np.random.default_rng(0)
customers, new_customers = make_customers(3000, rng), make_customers(300, rng)
ages = customers["age_band"]

plain_segments = make_model().fit_predict(customers)
model = make_model()
segments = model.fit_predict(customers, sensitive_features=ages)

for column, encoding in model[0].columns_.items():
    print(f"{column}: {encoding}")
print(f"Objective: {model[-1].objective_}")
print(
    customers.group_by(segment=pl.Series(segments))
    .agg(
        pl.len(),
        pl.col("visits", "basket").mean().round(),
        app=(pl.col("channel") == "app").mean().round(2),
        young=(pl.col("age_band") == "under 35").mean().round(2),
    )
    .sort("segment")
)
print(f"Balance of plain segments: {metrics.balance(plain_segments, ages):.2f}")
print(f"Balance of fair segments: {metrics.balance(segments, ages):.2f}")

# A month later, the saved model assigns the new customers. No earlier customer moves.
with tempfile.TemporaryDirectory() as directory:
    save_model(model, Path(directory) / "segments.faircut")
    model = load_model(Path(directory) / "segments.faircut")
new_ages = new_customers["age_band"]
new_segments = model.predict(new_customers, sensitive_features=new_ages)
balance = metrics.balance(np.r_[segments, new_segments], pl.concat([ages, new_ages]))
print(f"Balance with the new customers: {balance:.2f}")
