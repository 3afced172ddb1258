"""The experiments of Kleindessner, Samadi, Awasthi and Morgenstern (ICML 2019)."""

import warnings
from dataclasses import dataclass

import numpy as np

from experiments import output
from experiments.data import get_data_directory, load_largest_component
from faircut import (
    ConvergenceWarning,
    FaircutWarning,
    FairSpectralClustering,
    make_fair_sbm,
    metrics,
)

DENSE_PROBABILITIES = (0.4, 0.3, 0.2, 0.1)
NETWORKS = [
    ("friendship", "gender"),
    ("facebook-school", "gender"),
    ("drugnet", "gender"),
    ("drugnet", "ethnicity"),
]


@dataclass(frozen=True)
class Method:
    """``laplacian`` is None for faircut's default."""

    name: str
    laplacian: str | None
    is_fair: bool
    color: str
    line_style: str

    def fit_labels(self, adjacency, groups, k, seed):
        parameters = {"laplacian": self.laplacian, "min_balance": None} if self.laplacian else {}
        model = FairSpectralClustering(k, affinity="precomputed", random_state=seed, **parameters)
        return model.fit_predict(adjacency, sensitive_features=groups if self.is_fair else None)


METHODS = [
    Method("plain, unnormalized", "unnormalized", False, "#d55e00", "x--"),
    Method("plain, normalized", "normalized", False, "#d55e00", ".-"),
    Method("fair, unnormalized", "unnormalized", True, "#0072b2", "x--"),
    Method("fair, normalized", "normalized", True, "#0072b2", ".-"),
    Method("faircut's default", None, True, "#009e73", "+-"),
]


@dataclass(frozen=True)
class BlockModel:
    """A block model. With ``is_sparse`` the probabilities are multiples of (ln n / n)^(2/3)."""

    cluster_count: int
    group_count: int
    probabilities: tuple
    is_sparse: bool = False
    cluster_shares: tuple | None = None
    group_shares: tuple | None = None

    @property
    def title(self):
        probabilities = ", ".join(f"{p:g}".removeprefix("0") for p in self.probabilities)
        sizes = ", unequal sizes" if self.cluster_shares else ""
        counts = f"k = {self.cluster_count}, h = {self.group_count}"
        return f"{counts}{sizes}\n({probabilities}){'·p' if self.is_sparse else ''}"

    def draw_graph(self, n, rng):
        unit = (np.log(n) / n) ** (2 / 3) if self.is_sparse else 1
        return make_fair_sbm(
            *(n, self.cluster_count, self.group_count, [p * unit for p in self.probabilities]),
            cluster_shares=self.cluster_shares,
            group_shares=self.group_shares,
            random_state=rng,
        )


MODELS = [
    BlockModel(5, 5, DENSE_PROBABILITIES),
    BlockModel(5, 5, (0.2, 0.15, 0.1, 0.05)),
    BlockModel(5, 5, (10, 7, 4, 1), is_sparse=True),
    BlockModel(3, 5, DENSE_PROBABILITIES, cluster_shares=(70, 15, 15)),
    BlockModel(2, 2, (10, 7, 4, 1), is_sparse=True, cluster_shares=(60, 40), group_shares=(60, 40)),
]


def compute_errors(model, n, run_count, relabeled_fraction=0.0):
    """Return each method's mean error on the same graphs."""
    errors = []
    for run in range(run_count):
        rng = np.random.default_rng([n, run])
        adjacency, clusters, groups = model.draw_graph(n, rng)
        groups[(groups == 0) & (rng.random(n) < relabeled_fraction)] = 1
        labels = [
            method.fit_labels(adjacency, groups, model.cluster_count, run) for method in METHODS
        ]
        errors.append([metrics.misplacement_error(clusters, each) for each in labels])
    return np.mean(errors, axis=0)


def build_panel(title, x_name, xs, y_name, rows):
    """Return the data of one plot, from one row of results per x, and print it as a table."""
    names = [method.name for method in METHODS]
    table = [[f"{x:g}", *(f"{y:.3f}" for y in row)] for x, row in zip(xs, rows, strict=True)]
    output.print_table(f"{y_name}: {title}".replace("\n", " "), [x_name, *names], table)
    ys = dict(zip(names, np.transpose(rows).tolist(), strict=True))
    return {"title": title, "x_name": x_name, "x": list(xs), "y_name": y_name, "y": ys}


def sweep_node_count(is_quick, run_count):
    sizes = (500, 1500) if is_quick else (1000, 2000, 3000, 4000, 6000, 8000, 10_000)
    return [
        build_panel(
            model.title, "n", sizes, "error", [compute_errors(model, n, run_count) for n in sizes]
        )
        for model in MODELS
    ]


def sweep_cluster_count(is_quick, run_count):
    ks, n = ((2, 3), 600) if is_quick else (range(2, 9), 5000)
    # n is rounded up to a multiple of 4k, so that all cells have the same size.
    rows = [
        compute_errors(BlockModel(k, 4, (0.25, 0.2, 0.15, 0.1)), n + -n % (4 * k), run_count)
        for k in ks
    ]
    return build_panel(f"h = 4, n ≈ {n:,}\n(.25, .2, .15, .1)", "k", ks, "error", rows)


def sweep_relabeled_fraction(is_quick, run_count):
    fractions, n = ((0, 1), 800) if is_quick else ([tenth / 10 for tenth in range(11)], 4000)
    model = BlockModel(4, 2, DENSE_PROBABILITIES)
    rows = [compute_errors(model, n, run_count, fraction) for fraction in fractions]
    return build_panel(
        f"n = {n:,}, {model.title}", "fraction of one group relabeled", fractions, "error", rows
    )


def evaluate_real_network(name, column, is_quick, run_count):
    """Return one panel per metric."""
    adjacency, groups = load_largest_component(name, column)
    ks = (2, 5) if is_quick else range(2, 11)
    labels = [
        [
            [method.fit_labels(adjacency, groups, k, run) for run in range(run_count)]
            for method in METHODS
        ]
        for k in ks
    ]
    metric_functions = {
        "average count ratio": lambda each: metrics.average_count_ratio(each, groups),
        "balance": lambda each: metrics.balance(each, groups),
        "RatioCut": lambda each: metrics.ratio_cut(adjacency, each),
    }
    title = f"{name}, {column}"
    return [
        build_panel(title, "k", ks, y_name, np.apply_along_axis(metric, -1, labels).mean(axis=-1))
        for y_name, metric in metric_functions.items()
    ]


def plot_panels(grid_of_panels, path):
    figure, grid = output.create_figure(len(grid_of_panels), len(grid_of_panels[0]))
    for row, row_of_panels in zip(grid, grid_of_panels, strict=True):
        for axes in row[len(row_of_panels) :]:
            axes.remove()
        for axes, panel in zip(row, row_of_panels, strict=False):
            for method in METHODS:
                ys = panel["y"][method.name]
                axes.plot(
                    panel["x"], ys, method.line_style, color=method.color, label=method.name, lw=1
                )
            axes.set_title(panel["title"], fontsize=10)
            axes.set(xlabel=panel["x_name"], ylabel=panel["y_name"])
            if panel["y_name"] != "RatioCut":
                axes.set_ylim(-0.03, 1)
    output.save_figure(figure, path)


def main(argv=None):
    options = output.parse_options(__doc__, "fairness", 10, argv)
    is_quick, run_count = options.quick, options.runs
    # Some cases deliberately have a single group, or an infeasible balance bound.
    warnings.simplefilter("ignore", FaircutWarning)
    warnings.simplefilter("always", ConvergenceWarning)
    by_n = sweep_node_count(is_quick, run_count)
    plot_panels([by_n[:3], by_n[3:]], options.out / "error-against-n.png")
    others = [
        sweep_cluster_count(is_quick, run_count),
        sweep_relabeled_fraction(is_quick, run_count),
    ]
    plot_panels([others], options.out / "error-against-k-and-relabelling.png")
    networks = (
        [evaluate_real_network(*each, is_quick, run_count) for each in NETWORKS]
        if get_data_directory()
        else []
    )
    if networks:
        plot_panels(networks, options.out / "real-networks.png")
    results = {"runs": run_count, "against_n": by_n, "against_k_and_relabelling": others}
    output.save_results(options.out / "fairness.json", {**results, "networks": networks})


if __name__ == "__main__":
    main()
