"""`faircut sweep`."""

from pathlib import Path

import pandas as pd
import pytest
from command_support import (
    read_labels,
    run_command,
    run_json_command,
    write_customers,
    write_planted_graph,
)
from sklearn.metrics import adjusted_rand_score

from faircut.spectral.solve import Embedder


def test_table_sweep_matches_separate_fits():
    write_customers("customers.csv")
    options = "customers.csv --group sex --objective inertia"
    command = f"sweep {options} -k 3-4 --min-balance 0.7,0.95 --seeds 2 -o sweep.csv --plot s.png"
    points = run_json_command(command)["points"]
    grid = [(point["n_clusters"], point["min_balance"]) for point in points]
    assert grid == [(3, 0.7), (3, 0.95), (4, 0.7), (4, 0.95)]
    assert all(point["met"] and point["balance"] >= point["min_balance"] for point in points)

    fit_command = f"table {options} -k 4 --min-balance 0.95"
    clusters = run_json_command(f"{fit_command} -o first.csv")["clusters"]
    run_command(f"{fit_command} -o second.csv --seed 1")
    assert points[3]["quality"] == pytest.approx(clusters["dispersion"]["explained_variance"])
    assert points[3]["balance"] == clusters["balance"]
    expected = adjusted_rand_score(read_labels("first.csv"), read_labels("second.csv"))
    assert points[3]["stability"] == pytest.approx(expected)

    qualities = pd.read_csv("sweep.csv")["explained_variance"].tolist()
    assert qualities == pytest.approx([point["quality"] for point in points])
    assert Path("s.png").read_bytes().startswith(b"\x89PNG")


def test_graph_sweep_reuses_embeddings(monkeypatch):
    def count_solves(*arguments):
        solves.append(arguments)
        return solve(*arguments)

    write_planted_graph()
    solve, solves = Embedder.__call__, []
    monkeypatch.setattr(Embedder, "__call__", count_solves)
    options = "-k 2-4 --min-balance 0.7,0.8 --laplacian normalized --seeds 2"
    points = run_json_command(f"sweep edges.csv --nodes nodes.csv --group gender {options}")[
        "points"
    ]
    assert (len(points), points[0]["stability"]) == (6, 1)
    assert 1 <= len(solves) <= 2  # the plain and the fair embedding, for 12 fits


def test_recognizes_edge_list_and_skips_infeasible_count():
    write_planted_graph()
    result = run_command("sweep edges.csv -k 2,7 --min-size 10 --seeds 1 --plot s.svg")
    assert "modularity" in result.stdout
    assert "stability" not in result.stdout
    assert "Skipped k = 7" in result.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-k 2 --min-balance 0.7,0.8", "--group"),
        ("-k 2 --plot plot.gif", ".png"),
        ("-k 2 --metric cosine --directed", "cannot be combined"),
        ("-k 500", "500"),
    ],
)
def test_rejects_invalid_options(options, cause):
    write_customers("customers.csv")
    assert cause in run_command(f"sweep customers.csv {options}", status=2).stderr
