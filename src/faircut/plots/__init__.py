"""Figures of a clustering.

Each function draws on a matplotlib axis, by default pyplot's current one, and returns it. Labels
may be any sortable values.
"""

from faircut.plots.bars import plot_make_up, plot_proxies
from faircut.plots.graph import plot_graph
from faircut.plots.scatter import plot_embedding, plot_spectrum

__all__ = ["plot_embedding", "plot_graph", "plot_make_up", "plot_proxies", "plot_spectrum"]
