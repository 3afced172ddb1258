"""The job behind ``faircut generate``."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from faircut import io
from faircut.core.errors import InputError
from faircut.graph.block_model import draw_block_model
from faircut.runtime.context import RunContext
from faircut.service.requests import GenerateRequest

SUFFIXES = (".csv", ".tsv", ".parquet")


@dataclass(frozen=True)
class GenerateSummary:
    """The counts and paths of a generated graph. Field names are JSON keys."""

    nodes: int
    edges: int
    clusters: int
    groups: int
    seed: int
    node_file: str
    edge_file: str


def run_generation(request: GenerateRequest, context: RunContext) -> GenerateSummary:
    """Draw a graph, and write both of its files or neither."""
    edge_path, node_path = Path(request.edges), Path(request.nodes)
    for path in (edge_path, node_path):
        io.validate_output_path(path, [], SUFFIXES)
    if edge_path.resolve() == node_path.resolve():
        raise InputError(f"The edges and the nodes need a file each, but both name {edge_path}.")
    batches, clusters, groups = draw_block_model(
        request.node_count,
        request.cluster_count,
        request.group_count,
        request.probabilities,
        request.cluster_shares,
        request.group_shares,
        request.mean_degree,
        shuffle=True,
        rng=np.random.default_rng(request.seed),
    )
    schema = {"source": pl.Int32, "target": pl.Int32}
    frames = [pl.DataFrame(schema=schema)]
    for endpoints in batches:
        context.report_progress("Drawing the edges")
        frames.append(pl.DataFrame(list(endpoints), schema, orient="col"))
    edges = pl.concat(frames, rechunk=False)  # rechunking would copy every edge
    nodes = pl.DataFrame({"id": np.arange(len(groups)), "group": groups, "cluster": clusters})
    io.write_frames({edge_path: edges, node_path: nodes}, context, force=request.force)
    return GenerateSummary(
        nodes=len(nodes),
        edges=len(edges),
        clusters=request.cluster_count,
        groups=request.group_count,
        seed=request.seed,
        node_file=request.nodes,
        edge_file=request.edges,
    )
