"""The job behind ``faircut demo``: plain and fair clustering of a graph with planted clusters."""

from dataclasses import dataclass

from faircut.backends.selection import create_backend, load_graph
from faircut.constraints.groups import Attribute
from faircut.constraints.node_data import NodeData
from faircut.core.parameters import ClusterParameters
from faircut.graph.block_model import make_fair_sbm
from faircut.metrics.measures import misplacement_error
from faircut.pipeline.graph import cluster_graph
from faircut.report.statistics import summarize_clusters
from faircut.report.summary import ClusterSummary
from faircut.runtime.context import RunContext

NODE_COUNT = 900
CLUSTER_NAMES = ("0", "1", "2")
GROUPS = ("blue", "green", "red")
PROBABILITIES = (0.4, 0.3, 0.2, 0.05)


@dataclass(frozen=True)
class MethodResult:
    """One method's clusters, and the share of nodes outside their planted cluster."""

    clusters: ClusterSummary
    misplaced: float


@dataclass(frozen=True)
class DemoSummary:
    nodes: int
    edges: int
    plain: MethodResult
    fair: MethodResult


def run_demo(seed: int, context: RunContext) -> DemoSummary:
    adjacency, planted, groups = make_fair_sbm(
        NODE_COUNT, len(CLUSTER_NAMES), len(GROUPS), PROBABILITIES, random_state=seed
    )
    graph = load_graph(adjacency, context)
    nodes = NodeData(NODE_COUNT, attributes=[Attribute("group", GROUPS, groups.astype("int32"))])
    parameters = ClusterParameters(len(CLUSTER_NAMES), random_state=seed)

    def run_method(fitted_nodes: NodeData) -> MethodResult:
        labels = cluster_graph(graph, fitted_nodes, parameters, context).labels
        clusters = Attribute("cluster", CLUSTER_NAMES, labels)
        summary = summarize_clusters(
            clusters, nodes, context, backend=create_backend(graph, context)
        )
        return MethodResult(summary, misplacement_error(planted, labels))

    plain = run_method(NodeData(NODE_COUNT))
    return DemoSummary(NODE_COUNT, int(graph.edge_count), plain, run_method(nodes))
