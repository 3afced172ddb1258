"""The inputs of one graph fit, and its result."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faircut.backends.base import Backend
from faircut.constraints.groups import Attribute
from faircut.constraints.loads import select_attributes
from faircut.constraints.model import Constraints
from faircut.constraints.node_data import NodeData
from faircut.core.parameters import ClusterParameters
from faircut.partitioning.cluster_count import Choice
from faircut.partitioning.embeddings import EmbeddingCache, EmbeddingSource
from faircut.partitioning.level import Level
from faircut.partitioning.multilevel import Partitioner
from faircut.partitioning.objectives import Objective
from faircut.partitioning.placement import Solution
from faircut.partitioning.presets import PRESETS, Preset
from faircut.spectral.laplacian import LaplacianVariant
from faircut.spectral.solve import Embedding

# A cluster's mass is a running sum, in which a smaller fraction would be lost to rounding.
MIN_MASS_FRACTION = 1e-12


@dataclass(frozen=True, eq=False)
class Problem:
    backend: Backend
    nodes: NodeData
    parameters: ClusterParameters
    rng: np.random.Generator
    cache: EmbeddingCache | None

    @cached_property
    def attributes(self) -> tuple[Attribute, ...]:
        return select_attributes(self.nodes, self.parameters)

    @cached_property
    def preset(self) -> Preset:
        return PRESETS[self.parameters.preset].scale_to_graph(self.backend.graph)

    def create_embedding_source(self, component_count: int) -> EmbeddingSource:
        arguments = (self.parameters, self.rng, self.cache)
        return EmbeddingSource(self.backend, self.attributes, component_count, *arguments)

    def create_partitioner(
        self, objective_name: str, constraints: Constraints | None
    ) -> Partitioner:
        masses = self.backend.graph.degrees
        if objective_name == "normalized_cut":
            name = "unnormalized" if self.parameters.laplacian == "unnormalized" else "normalized"
            masses = LaplacianVariant.from_name(self.backend, name).mass
        masses = masses.clip(MIN_MASS_FRACTION * masses.sum())
        cluster_count = 1 if constraints is None else constraints.cluster_count
        objective = Objective.from_name(
            objective_name, masses.sum(), cluster_count, self.parameters.resolution
        )
        level = Level.from_backend(self.backend, masses, constraints)
        return Partitioner(level, objective, self.preset)


@dataclass(frozen=True)
class Partition:
    """Labels that meet the constraints, with the embedding and the evidence that led to them."""

    solution: Solution
    embedding: Embedding | None = None
    choice: Choice | None = None
