"""How much work each value of ``preset`` spends. Work is counted in entries read, never in time."""

from dataclasses import dataclass, replace

from faircut.graph.structure import Graph

# Graphs with fewer entries get several attempts, which together cost as much as this size.
REPEATED_ENTRY_COUNT = 50_000
MAX_REPEAT_COUNT, SMALL_GRAPH_SWEEP_COUNT = 8, 100
# Above this size, annealing work grows with the square root of the entry count.
LINEAR_ENTRY_COUNT = 500_000
MIN_SWEEP_WORK = 100_000
# The cost of evaluating a node, apart from its entries.
NODE_WORK = 8


@dataclass(frozen=True)
class Preset:
    """The effort of each stage.

    Attributes
    ----------
    coarsening_factor : float
        A coarse node is at most this many times as large as a typical node of the finer level.
    trial_count : int
        Regions grown for each bisection.
    sweep_count : int
        Annealing sweeps on the finest level. Coarser levels get a fixed fraction of them.
    attempt_count : int
        Independent runs from each start.
    cycle_count : int
        V-cycles from the best result.
    ensemble_size : int
        Independent Leiden runs that are combined.
    leiden_iteration_count : int
        Iterations after the combination.
    max_connection_entry_count : float
        The largest social graph on which a last step dissolves detached components.
    """

    coarsening_factor: float
    trial_count: int
    sweep_count: int
    attempt_count: int
    cycle_count: int
    ensemble_size: int
    leiden_iteration_count: int
    max_connection_entry_count: float

    def scale_to_graph(self, graph: Graph) -> Preset:
        """Spend more effort on a small graph, where it costs little time."""
        repeat_count = min(MAX_REPEAT_COUNT, REPEATED_ENTRY_COUNT // max(graph.entry_count, 1))
        if not repeat_count:
            return self
        if self is PRESETS["fast"]:
            return replace(self, sweep_count=SMALL_GRAPH_SWEEP_COUNT // 2)
        return replace(
            self,
            sweep_count=max(self.sweep_count, SMALL_GRAPH_SWEEP_COUNT),
            attempt_count=self.attempt_count * -(-repeat_count // 2),
            cycle_count=self.cycle_count + repeat_count,
        )


PRESETS = {
    "fast": Preset(12, 2, 12, 1, 0, 1, 0, 5e4),
    "default": Preset(6, 4, 60, 1, 0, 4, 1, 4e6),
    "strong": Preset(5, 8, 150, 4, 2, 8, 4, float("inf")),
}


def compute_sweep_work(graph: Graph) -> float:
    """Return the mean work that a sweep may take on ``graph`` or on a coarser level of it."""
    entry_count = graph.entry_count + NODE_WORK * graph.node_count
    return max(MIN_SWEEP_WORK, min(entry_count, (entry_count * LINEAR_ENTRY_COUNT) ** 0.5) / 2)
