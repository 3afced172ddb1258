"""Measure the adjusted Rand index of plain clustering on generated shapes, given the true k.

    python -m benchmarks.tables_quality [--seeds 100 101 102] [--shapes rings moons]

Background noise is clustered but not scored. The defaults were developed on seeds below 100.
"""

import argparse
import warnings
from collections import Counter

import numpy as np
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from benchmarks.measure import print_header, print_row
from benchmarks.tables_shapes import generate_points, get_generator_names
from faircut import FairSpectralClustering

MODELS = {
    "faircut": lambda k: FairSpectralClustering(k, random_state=0),
    "SpectralClustering": lambda k: SpectralClustering(
        k, affinity="nearest_neighbors", random_state=0
    ),
    "GaussianMixture": lambda k: GaussianMixture(k, n_init=3, random_state=0),
    "KMeans": lambda k: KMeans(k, n_init=10, random_state=0),
}


def score_shape(name, seeds, methods):
    """Return each method's mean index, and how often faircut selected each objective."""
    scores, objectives = np.zeros(len(methods)), Counter()
    for seed in seeds:
        points, expected = generate_points(name, seed)
        for index, method in enumerate(methods):
            model = MODELS[method](expected.max() + 1)
            with warnings.catch_warnings(action="ignore"):
                labels = model.fit_predict(points)
            scores[index] += adjusted_rand_score(expected[expected >= 0], labels[expected >= 0])
            if method == "faircut":
                objectives[model.objective_] += 1
    return scores / len(seeds), objectives


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=range(100, 105))
    parser.add_argument(
        "--shapes", nargs="+", default=get_generator_names(), choices=get_generator_names()
    )
    parser.add_argument("--methods", nargs="+", default=list(MODELS), choices=list(MODELS))
    arguments = parser.parse_args(argv)
    print_header(["Shape", *arguments.methods, "Selected objectives"])
    all_scores = []
    for name in arguments.shapes:
        scores, objectives = score_shape(name, arguments.seeds, arguments.methods)
        all_scores.append(scores)
        counts = ", ".join(f"{objective} {count}" for objective, count in objectives.most_common())
        print_row([name, *(f"{score:.3f}" for score in scores), counts])
    print_row(["mean", *(f"{score:.3f}" for score in np.mean(all_scores, axis=0)), ""])


if __name__ == "__main__":
    main()
