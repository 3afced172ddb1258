import numpy as np
import pytest
from command_support import (
    GRAPH_COMMAND,
    read_labels,
    run_command,
    snapshot_directory,
    write_planted_graph,
)

from faircut import CancelledError, RunContext
from faircut.core.parameters import ClusterParameters
from faircut.io import GraphSource, NodeColumns
from faircut.service.clustering import run_clustering
from faircut.service.evaluation import evaluate_labels
from faircut.service.loading import load_problem
from faircut.service.outputs import write_outputs
from faircut.service.requests import GraphRequest, Outputs

REQUEST = GraphRequest(
    source=GraphSource(
        edges="edges.csv",
        nodes="nodes.csv",
        columns=NodeColumns(groups=("gender",), covariates=("score",)),
    ),
    parameters=ClusterParameters(3),
    outputs=Outputs(labels="service.csv"),
)


def test_gives_labels_of_command_and_prints_nothing(capfd):
    write_planted_graph()
    result = run_clustering(REQUEST, RunContext())
    assert capfd.readouterr() == ("", "")
    run_command(f"{GRAPH_COMMAND} -k 3 --balance-mean score")
    assert result.labels.astype(str).tolist() == read_labels().tolist()
    assert read_labels("service.csv").equals(read_labels())


def test_cancellation_at_any_stage_writes_no_file():
    write_planted_graph()
    stages = []
    run_clustering(REQUEST, RunContext(on_progress=lambda stage, _: stages.append(stage)))
    with open("service.csv", "w") as file:
        file.write("old")
    files = snapshot_directory()
    for last_stage in (stages[0], stages[len(stages) // 2], "Evaluating the clusters"):

        def cancel_at_stage(stage, _, last_stage=last_stage):
            if stage == last_stage:
                context.cancel()  # noqa: B023

        context = RunContext(on_progress=cancel_at_stage)
        with pytest.raises(CancelledError):
            run_clustering(REQUEST, context)
        assert snapshot_directory() == files


def test_evaluates_and_exports_labels_with_empty_cluster():
    nodes, context = write_planted_graph()[1], RunContext()
    labels = 2 * nodes["planted"].to_numpy(np.int32)
    result = evaluate_labels(load_problem(REQUEST, context), labels, ["A", "B", "C"], context)
    clusters = result.summary.clusters
    assert (clusters.sizes, clusters.cut.components_by_cluster) == ([30, 0, 30], [1, 0, 1])
    assert clusters.means[0].mean_by_cluster[1] is None
    assert not result.summary.is_met
    write_outputs(result, Outputs(labels="edited.csv", report="edited.html"), context)
    assert read_labels("edited.csv").tolist() == ["ABC"[label] for label in labels]
