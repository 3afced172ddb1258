"""The quick mode of each paper's experiments, and its expected results."""

import json

import pytest
from support import get_data_path

from experiments import fairness, fixed_point


def run_experiment(module, directory):
    module.main(["--quick", "--out", str(directory)])
    (path,) = directory.glob("*.json")
    return json.loads(path.read_text())


def test_only_fair_clustering_recovers_planted_clusters(tmp_path):
    results = run_experiment(fairness, tmp_path)
    for index in (0, 2, 4):  # the other two models need larger graphs
        errors = {name: ys[-1] for name, ys in results["against_n"][index]["y"].items()}
        max_error = 0.5 if index == 4 else 0.8
        assert min(errors["plain, normalized"], errors["plain, unnormalized"]) > 0.9 * max_error
        assert max(errors["fair, normalized"], errors["faircut's default"]) < 0.03
    relabeled = results["against_k_and_relabelling"][1]["y"]
    assert relabeled["fair, normalized"][-1] == relabeled["plain, normalized"][-1]
    assert len(list(tmp_path.glob("*.png"))) == (3 if results["networks"] else 2)


def test_fixed_point_results_match_published_values(tmp_path):
    get_data_path("breast-cancer-wisconsin")
    results = run_experiment(fixed_point, tmp_path)
    modular, floating = (results["breast cancer"][f] for f in ("paper's form", "floating point"))
    assert max(modular["errors"]) <= 1.2e-4
    assert [round(cosine, 8) for cosine in modular["cosines"]] == [1, 1]
    assert modular["accuracy"] == floating["accuracy"] >= 0.9585
    assert modular["bits"] == pytest.approx([51, 76], abs=3)
    for name, step_count in (("yeast5", 20), ("yeast10", 40)):
        cosines = {variant: each["min_principal_cosine"] for variant, each in results[name].items()}
        assert cosines["repaired form, to convergence"] >= 0.9999
        assert cosines[f"repaired form, m = {step_count}"] >= 0.9999
        assert cosines[f"paper's form, m = {step_count}"] < 0.9


def test_fixed_point_experiments_run_without_data(tmp_path, monkeypatch):
    monkeypatch.delenv("FAIRCUT_DATA", raising=False)
    results = run_experiment(fixed_point, tmp_path)
    assert results["5 blobs"]["repaired form, to convergence"]["min_principal_cosine"] >= 0.9999
    assert (tmp_path / "lanczos.png").exists()
