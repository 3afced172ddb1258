"""The pictures of a report."""

import base64
import io
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from faircut.backends.base import Backend
from faircut.constraints.groups import Attribute
from faircut.metrics.features import Columns, compute_proxy_strengths
from faircut.pipeline.sweep import SweepPoint
from faircut.plots import bars, layout, scatter, style
from faircut.plots.graph import plot_clusters
from faircut.plots.sweep import plot_sweep

MAX_PROXY_ROW_COUNT = 50_000
STRONG_PROXY_THRESHOLD, PARTIAL_PROXY_THRESHOLD = 0.5, 0.3
# In inches. One picture fills a phone's width, and two fit side by side on a desktop.
_WIDTH, _LINE_HEIGHT = 4.0, 0.26
_RC_PARAMETERS: Any = {
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "faircut",
    "font.size": 10.5,
    "font.sans-serif": ["DejaVu Sans", "Segoe UI", "Helvetica", "Arial"],
    # matplotlib's fallback font covers all of Unicode. Naming it prevents missing-glyph warnings.
    "font.family": ["sans-serif", "Last Resort High-Efficiency"],
}
_RC_LOCK = threading.Lock()  # matplotlib reads these parameters from global state only


@dataclass(frozen=True)
class Picture:
    """A figure that is drawn on demand. ``description`` is its alternative text."""

    title: str
    description: str
    height: float
    draw: Callable[..., object]
    width: float = _WIDTH

    def render(self, file_format: str) -> bytes:
        """Return the picture as "svg", "png" or "pdf"."""
        content = io.BytesIO()
        with _RC_LOCK, matplotlib.rc_context(_RC_PARAMETERS):
            figure = Figure((self.width, self.height), layout="compressed")
            self.draw(ax=figure.add_subplot())
            metadata = {"Date": None} if file_format == "svg" else None
            figure.savefig(content, format=file_format, dpi=160, metadata=metadata)
        return content.getvalue()

    def render_data_url(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.render("svg")).decode()


@dataclass(frozen=True)
class Proxies:
    """The columns that reveal one attribute."""

    picture: Picture
    strong: list[str]
    partial: list[str]


@dataclass(frozen=True)
class Gallery:
    """The pictures of a report by section. ``shares`` has one list for each attribute."""

    graphs: list[Picture] = field(default_factory=list)
    shares: list[list[Picture]] = field(default_factory=list)
    proxies: list[Proxies] = field(default_factory=list)
    structure: list[Picture] = field(default_factory=list)

    @property
    def pictures(self) -> list[Picture]:
        shares = [picture for pictures in self.shares for picture in pictures]
        return [*self.graphs, *shares, *(each.picture for each in self.proxies), *self.structure]


def create_graph_picture(
    backend: Backend, clusters: Attribute, attributes: Sequence[Attribute]
) -> Picture:
    attribute = attributes[0] if attributes else None
    height = (2.5 if len(clusters.values) == 2 else 3.7) + _estimate_legend_height(attribute)
    draw = partial(plot_clusters, backend, clusters, attribute)
    return Picture(clusters.name, "Clusters as discs of dots, with lines for edges", height, draw)


def create_share_picture(
    clusters: Attribute, attribute: Attribute, weights: np.ndarray | None
) -> Picture:
    bar_count = min(len(clusters.values), layout.MAX_CLUSTER_COUNT)
    return Picture(
        clusters.name,
        f"Bars for the shares of {attribute.name} in each cluster",
        1 + _LINE_HEIGHT * bar_count + _estimate_legend_height(attribute),
        partial(bars.plot_make_up, clusters, attribute, sample_weight=weights),
    )


def create_embedding_pictures(
    vectors: np.ndarray, eigenvalues: np.ndarray, clusters: Attribute
) -> list[Picture]:
    draw_embedding = partial(scatter.plot_embedding, vectors, clusters)
    draw_spectrum = partial(scatter.plot_spectrum, eigenvalues, len(clusters.values))
    return [
        Picture("The embedding", "Dots colored by cluster", 3, draw_embedding),
        Picture("The spectrum", "The lowest eigenvalues, ascending", 3, draw_spectrum),
    ]


def create_projection_picture(points: np.ndarray, clusters: Attribute) -> Picture:
    draw = partial(scatter.plot_projection, points, clusters, normalize=False)
    return Picture("The first two principal components", "Rows colored by cluster", 3, draw)


def create_sweep_picture(points: Sequence[SweepPoint], measure: str) -> Picture:
    title = f"{measure.capitalize()} against balance"
    description = f"{title}, with a line for each number of clusters"
    return Picture(title, description, 4.2, partial(plot_sweep, points, measure), width=6.4)


def find_proxies(columns: Columns, attribute: Attribute) -> Proxies:
    rows = np.random.default_rng(0).permutation(len(attribute.codes))[:MAX_PROXY_ROW_COUNT]

    def select_rows(column: Any) -> Any:
        is_categorical = isinstance(column, Attribute)
        return replace(column, codes=column.codes[rows]) if is_categorical else column[rows]

    sample = {name: select_rows(column) for name, column in columns.items()}
    strengths = compute_proxy_strengths(sample, select_rows(attribute))
    strongest = list(strengths.items())[: bars.MAX_PROXY_COUNT]
    picture = Picture(
        attribute.name,
        f"Bars for the association of each column with {attribute.name}",
        0.5 + _LINE_HEIGHT * len(strongest),
        partial(bars.plot_proxy_strengths, strengths),
    )
    return Proxies(
        picture,
        [name for name, value in strongest if value >= STRONG_PROXY_THRESHOLD],
        [
            name
            for name, value in strongest
            if PARTIAL_PROXY_THRESHOLD <= value < STRONG_PROXY_THRESHOLD
        ],
    )


def _estimate_legend_height(attribute: Attribute | None) -> float:
    if attribute is None:
        return 0
    names = style.assign_group_colors(attribute)[1]
    return 0.2 * -(-len(names) // style.count_legend_columns(names))
