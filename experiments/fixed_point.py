"""The experiments of Steverink, Veugen and van Gijzen (ENUMATH 2019), and their extension."""

from dataclasses import asdict, dataclass

import numpy as np
from scipy import linalg
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from threadpoolctl import threadpool_limits

from experiments import data, output
from faircut import fixedpoint, metrics
from faircut.fixedpoint import FixedPoint, ModulusOverflowError

FLOAT, PAPER, REPAIRED = "floating point", "paper's form", "repaired form"
STYLES = {FLOAT: ("#777777", "x--"), PAPER: ("#d55e00", ".-"), REPAIRED: ("#0072b2", "+-")}
DECIMALS = 6
BREAST_CANCER_BANDWIDTH = 20
# The largest published error, and a cosine that is 1 to eight decimals.
PUBLISHED_ERROR, PUBLISHED_COSINE = 1.2e-4, 1 - 5e-9


@dataclass(frozen=True)
class Pairs:
    """Approximate eigenpairs as floats. ``bits`` are those of T and V."""

    values: np.ndarray
    vectors: np.ndarray
    bits: tuple | None = None


@dataclass(frozen=True)
class Metrics:
    errors: list
    cosines: list
    min_principal_cosine: float
    accuracy: float
    silhouette: float
    bits: tuple | None


class Problem:
    """A table's Laplacian, with the eigenpairs that LAPACK finds."""

    def __init__(self, name, table):
        self.name, self.table, self.k = name, table, table.class_count
        self.exact = Pairs(*linalg.eigh(table.laplacian, subset_by_index=(0, self.k - 1)))

    def run_lanczos(self, variant, m, decimals=DECIMALS, seed=0, **start_options):
        matrix, arithmetic = self.table.laplacian, FixedPoint(decimals)
        start = fixedpoint.random_start(len(matrix), arithmetic, seed, **start_options)
        if variant == FLOAT:
            return fixedpoint.float_lanczos(matrix, start, m)
        method = fixedpoint.lanczos if variant == PAPER else fixedpoint.repaired_lanczos
        return method(matrix, start, m, arithmetic)

    def compute_ritz_pairs(self, variant, m, decimals=DECIMALS, seed=0, **start_options):
        krylov = self.run_lanczos(variant, m, decimals, seed, **start_options)
        pairs = krylov.ritz_pairs(self.k)
        if variant == FLOAT:
            return Pairs(*pairs)
        return Pairs(*map(FixedPoint(decimals).to_real, pairs), krylov.bits)

    def compute_errors(self, pairs):
        return np.abs(pairs.values - self.exact.values)

    def compute_cosines(self, pairs):
        return np.abs((normalize_columns(pairs.vectors) * self.exact.vectors).sum(axis=0))

    def evaluate_pairs(self, pairs):
        vectors = normalize_columns(pairs.vectors)
        rows = normalize_columns(vectors.T).T
        labels = KMeans(self.k, n_init=10, random_state=0).fit_predict(rows)
        return Metrics(
            self.compute_errors(pairs).tolist(),
            self.compute_cosines(pairs).tolist(),
            # QR keeps k directions even if a vector is duplicated, which exposes the missing one.
            linalg.svdvals(self.exact.vectors.T @ np.linalg.qr(vectors)[0]).min(),
            1 - metrics.misplacement_error(self.table.classes, labels),
            silhouette_score(rows, labels, metric="sqeuclidean"),
            pairs.bits,
        )


def normalize_columns(matrix):
    # Python's integers may overflow a float unless they are divided first.
    matrix = (matrix / np.abs(matrix).max(axis=0)).astype(float)
    return matrix / np.linalg.norm(matrix, axis=0)


def report_metrics(problem, columns):
    """Print and return the paper's metrics for named sets of eigenpairs."""
    results = {name: problem.evaluate_pairs(pairs) for name, pairs in columns.items()}
    formatters = {}
    if problem.k == 2:
        for i, value in enumerate(problem.exact.values):
            formatters[f"Error of λ{i + 1} = {value:.4f}"] = lambda m, i=i: f"{m.errors[i]:.1e}"
            formatters[f"Cosine {i + 1}"] = lambda m, i=i: f"{m.cosines[i]:.8f}"
    else:
        formatters["Largest error"] = lambda m: f"{max(m.errors):.1e}"
        formatters["Smallest cosine"] = lambda m: f"{min(m.cosines):.8f}"
        formatters["Smallest principal cosine"] = lambda m: f"{m.min_principal_cosine:.8f}"
    formatters["Accuracy"] = lambda m: f"{m.accuracy:.2%}"
    formatters["Silhouette"] = lambda m: f"{m.silhouette:.4f}"
    formatters["Bits in T; in V"] = lambda m: "{}; {}".format(*m.bits) if m.bits else ""
    rows = [[label, *map(formatter, results.values())] for label, formatter in formatters.items()]
    title = f"{problem.name}: k = {problem.k}, d = {DECIMALS}, σ = {problem.table.bandwidth:.3g}"
    output.print_table(title, ["", *results], rows)
    return {name: asdict(result) for name, result in results.items()}


def evaluate_two_vectors(problem):
    """Reproduce the paper's tables."""
    return report_metrics(
        problem, {variant: problem.compute_ritz_pairs(variant, 6) for variant in STYLES}
    )


def evaluate_many_vectors(problem):
    """Compute the same metrics for more than two eigenvectors."""
    columns = {"exact": problem.exact}
    for variant in STYLES:
        for m in (2 * problem.k, 4 * problem.k):
            columns[f"{variant}, m = {m}"] = problem.compute_ritz_pairs(variant, m)
    arithmetic = FixedPoint(DECIMALS)
    pairs = fixedpoint.lowest_eigenpairs(
        problem.table.laplacian, problem.k, arithmetic, random_state=0
    )
    reals = map(arithmetic.to_real, (pairs.values, pairs.vectors))
    columns[f"{REPAIRED}, to convergence"] = Pairs(*reals, pairs.bits)
    return report_metrics(problem, columns)


def evaluate_start_vectors(problem, run_count):
    """Measure the sensitivity of the paper's tables to the start vector."""
    rows, success_rates = [], {}
    for name, variant, start_options in (
        (FLOAT, FLOAT, {}),
        (f"{PAPER}, independent entries", PAPER, {"n_tries": 1}),
        (PAPER, PAPER, {}),
    ):
        results = [
            problem.compute_ritz_pairs(variant, 6, seed=seed, **start_options)
            for seed in range(run_count)
        ]
        errors = np.array([problem.compute_errors(pairs) for pairs in results])
        cosines = np.array([problem.compute_cosines(pairs) for pairs in results])
        is_accurate = (errors.max(axis=1) <= PUBLISHED_ERROR) & (
            cosines.min(axis=1) >= PUBLISHED_COSINE
        )
        success_rates[name] = is_accurate.mean()
        rows.append(
            [name, *(f"{e:.1e}" for e in np.median(errors, axis=0)), f"{is_accurate.mean():.0%}"]
        )
    header = ["", "Median error of λ1", "of λ2", "As good as published"]
    output.print_table(f"{problem.name}: {run_count} starts", header, rows)
    return success_rates


def compute_max_error(problem, variant, m, decimals):
    try:
        return problem.compute_errors(problem.compute_ritz_pairs(variant, m, decimals)).max()
    except ModulusOverflowError:
        return None


def compute_orthogonality_losses(problem, variant, steps):
    """Return the largest cosine between two of the first m columns of V."""
    basis = normalize_columns(problem.run_lanczos(variant, max(steps)).basis)
    cosines = np.abs(np.triu(basis.T @ basis, 1))
    return [max(cosines[:m, :m].max(), 1e-17) for m in steps]


def run_sweeps(problem, is_quick):
    """Return the panels of error against d and m, and of orthogonality loss against m."""
    fixed_m = 6 if problem.k == 2 else 4 * problem.k
    decimals = (3, 9) if is_quick else (2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 20, 24)
    steps = (problem.k, 20) if is_quick else [*range(problem.k, 20), *range(20, 61, 4)]
    by_d, by_m, losses = {}, {}, {}
    for variant in STYLES:
        by_d[variant] = [compute_max_error(problem, variant, fixed_m, d) for d in decimals]
        by_m[variant] = [compute_max_error(problem, variant, m, DECIMALS) for m in steps]
        losses[variant] = compute_orthogonality_losses(problem, variant, range(2, max(steps) + 1))
    return [
        {"title": f"{problem.name}, {fixed}", "x_name": x_name, "x": list(xs), "y_name": y, "y": ys}
        for fixed, x_name, xs, y, ys in (
            (f"m = {fixed_m}", "decimals d", decimals, "largest error", by_d),
            (f"d = {DECIMALS}", "steps m", steps, "largest error", by_m),
            (
                f"d = {DECIMALS}",
                "steps m",
                range(2, max(steps) + 1),
                "loss of orthogonality",
                losses,
            ),
        )
    ]


def plot_panels(grid_of_panels, path):
    figure, grid = output.create_figure(len(grid_of_panels), 3)
    for axes, panel in zip(grid.flat, np.ravel(grid_of_panels), strict=True):
        for variant, (color, line_style) in STYLES.items():
            ys = np.array(panel["y"][variant], dtype=float)  # None, for an overflow, becomes NaN
            axes.semilogy(
                panel["x"], ys, line_style, color=color, label=variant, lw=1, markersize=4
            )
        axes.set_title(panel["title"], fontsize=10)
        axes.set(xlabel=panel["x_name"], ylabel=panel["y_name"])
        axes.minorticks_off()
    output.save_figure(figure, path)


def make_blob_table(k):
    """Return k Gaussian blobs of 40 points, for runs without the real tables."""
    rng = np.random.default_rng(0)
    classes = np.repeat(np.arange(k), 40)
    return data.build_gaussian_table(4 * np.eye(k)[classes] + rng.normal(size=(40 * k, k)), classes)


@threadpool_limits.wrap(1)  # on matrices this small, synchronization outweighs parallelism
def main(argv=None):
    options = output.parse_options(__doc__, "fixed_point", 100, argv)
    if data.get_data_directory():
        table = data.load_table("breast-cancer-wisconsin", BREAST_CANCER_BANDWIDTH)
        first = Problem("breast cancer", table)
        others = [Problem(name, data.load_table(name)) for name in ("yeast5", "yeast10")]
    else:
        first, others = (
            Problem("2 blobs", make_blob_table(2)),
            [Problem("5 blobs", make_blob_table(5))],
        )
    results = {
        first.name: evaluate_two_vectors(first),
        "starts": evaluate_start_vectors(first, options.runs),
    }
    results |= {problem.name: evaluate_many_vectors(problem) for problem in others}
    results["sweeps"] = [run_sweeps(problem, options.quick) for problem in (first, *others)]
    plot_panels(results["sweeps"], options.out / "lanczos.png")
    output.save_results(options.out / "fixed_point.json", results)


if __name__ == "__main__":
    main()
