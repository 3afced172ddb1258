"""Generators of labeled point sets, of the kinds that clustering benchmarks collect.

Each takes a random generator and returns a list of clusters, each an array of points. All
parameters are drawn at random, so that no method can be fitted to one instance.
"""

from itertools import pairwise

import numpy as np

GENERATORS = {}


def register_generator(function):
    GENERATORS[function.__name__.removeprefix("make_")] = function
    return function


def generate_points(name, seed):
    """Return points and labels. Background noise has the label -1, and is not scored."""
    rng = np.random.default_rng([seed, *name.encode()])
    clusters = GENERATORS[name.removeprefix("noisy_")](rng)
    points = np.vstack(clusters)
    labels = np.arange(len(clusters)).repeat([len(cluster) for cluster in clusters])
    if name.startswith("noisy_"):
        low, high = points.min(axis=0), points.max(axis=0)
        shape = (int(len(points) * rng.uniform(0.05, 0.2)), points.shape[1])
        noise = rng.uniform(low - 0.05 * (high - low), high + 0.05 * (high - low), shape)
        points, labels = np.vstack([points, noise]), np.r_[labels, np.full(len(noise), -1)]
    order = rng.permutation(len(points))
    return points[order], labels[order]


def get_generator_names():
    noisy = ("rings", "strokes", "regions", "interlocked_regions", "zigzag", "unequal_blobs")
    return [*GENERATORS, *(f"noisy_{name}" for name in noisy)]


def _draw_centers(rng, count, separation, dimension=2):
    side, centers = 1.25 * separation * count ** (1 / dimension), []
    while len(centers) < count:
        center = rng.uniform(0, side, dimension)
        if all(np.linalg.norm(center - other) >= separation for other in centers):
            centers.append(center)
        side *= 1.0005
    return np.array(centers)


def _draw_rotation(rng, dimension=2):
    return np.linalg.qr(rng.normal(size=(dimension, dimension)))[0]


def _draw_size(rng, low, high):
    return int(np.exp(rng.uniform(np.log(low), np.log(high))))


def _draw_arc(rng, size, radius, deviation, start=0.0, stop=2 * np.pi):
    angles = rng.uniform(start, stop, size)
    return radius * np.c_[np.cos(angles), np.sin(angles)] + rng.normal(0, deviation, (size, 2))


def _draw_ball(rng, size, dimension=2, inner_radius=0.0):
    directions = rng.normal(size=(size, dimension))
    radii = rng.uniform(inner_radius**dimension, 1, (size, 1)) ** (1 / dimension)
    return directions * radii / np.linalg.norm(directions, axis=1, keepdims=True)


@register_generator
def make_separated_blobs(rng):
    size, dimension = _draw_size(rng, 25, 300), rng.integers(2, 4)
    centers = _draw_centers(rng, rng.integers(3, 9), rng.uniform(6, 10), dimension)
    return [rng.normal(center, 1, (size, dimension)) for center in centers]


@register_generator
def make_touching_blobs(rng):
    size = _draw_size(rng, 40, 500)
    centers = _draw_centers(rng, rng.integers(2, 7), rng.uniform(3, 4.5))
    return [rng.normal(center, 1, (size, 2)) for center in centers]


@register_generator
def make_many_blobs(rng):
    size = _draw_size(rng, 40, 150)
    centers = _draw_centers(rng, rng.integers(15, 51), rng.uniform(4, 5.5))
    return [rng.normal(center, 1, (size, 2)) for center in centers]


@register_generator
def make_heavy_tailed_blobs(rng):
    centers = _draw_centers(rng, rng.integers(8, 17), rng.uniform(3.5, 7))
    shapes = [rng.uniform(0.6, 1.2, (2, 1)) * _draw_rotation(rng) for _ in centers]
    return [
        center + rng.normal(size=(250, 2)) / np.sqrt(rng.chisquare(6, (250, 1)) / 6) @ shape
        for center, shape in zip(centers, shapes, strict=True)
    ]


@register_generator
def make_unequal_blobs(rng):
    centers = _draw_centers(rng, rng.integers(3, 9), 7)
    return [rng.normal(c, rng.uniform(0.3, 1.5), (_draw_size(rng, 40, 800), 2)) for c in centers]


@register_generator
def make_dense_and_sparse(rng):
    size, deviation = _draw_size(rng, 80, 500), rng.uniform(0.1, 0.3)
    offset = [rng.uniform(2, 3.5), 0]
    return [rng.normal(size=(size, 2)), rng.normal(offset, deviation, (size, 2))]


@register_generator
def make_elongated_blobs(rng):
    size = _draw_size(rng, 60, 500)
    return [
        center + rng.normal(0, [rng.uniform(1, 3), rng.uniform(0.3, 1)], (size, 2)) @ rotation
        for center in _draw_centers(rng, rng.integers(2, 6), 5)
        for rotation in [_draw_rotation(rng)]
    ]


@register_generator
def make_parallel_blobs(rng):
    size, length, spacing = _draw_size(rng, 100, 500), rng.uniform(4, 10), rng.uniform(3.5, 6)
    return [rng.normal([0, spacing * i], [length, 1], (size, 2)) for i in range(rng.integers(2, 4))]


@register_generator
def make_crossing_lines(rng):
    size = _draw_size(rng, 100, 500)
    return [
        center + rng.normal(0, [2.5, rng.uniform(0.05, 0.2)], (size, 2)) @ _draw_rotation(rng)
        for center in _draw_centers(rng, rng.integers(2, 9), 2)
    ]


@register_generator
def make_touching_disks(rng):
    radii, density = rng.uniform(0.6, 2, rng.integers(2, 7)), _draw_size(rng, 30, 120)
    centers = [np.zeros(2)]
    for previous, radius in pairwise(radii):
        step = _draw_arc(rng, 1, (previous + radius) * rng.uniform(0.97, 1.15), 0, 0, 1.7)
        centers.append(centers[-1] + step[0])
    return [
        c + r * _draw_ball(rng, int(density * r * r)) for c, r in zip(centers, radii, strict=True)
    ]


@register_generator
def make_rectangles(rng):
    size, height, spacing = _draw_size(rng, 200, 1500), rng.uniform(1, 5), rng.uniform(1.1, 1.4)
    count = rng.integers(2, 4)
    return [rng.random((size, 2)) * [1, height] + [spacing * i, 0] for i in range(count)]


@register_generator
def make_rings(rng):
    size, deviation = _draw_size(rng, 250, 900), rng.uniform(0.02, 0.12)
    return [_draw_arc(rng, size, radius, deviation) for radius in range(1, rng.integers(3, 5))]


@register_generator
def make_moons(rng):
    deviation = rng.uniform(0.04, 0.15)
    upper = _draw_arc(rng, _draw_size(rng, 90, 500), 1, deviation, 0, np.pi)
    return [upper, [1, 0.5] - _draw_arc(rng, _draw_size(rng, 200, 500), 1, deviation, 0, np.pi)]


@register_generator
def make_spirals(rng):
    arm_count, size = rng.integers(2, 4), _draw_size(rng, 100, 500)
    angles = np.linspace(1.5, rng.uniform(7, 11), size)
    phases = (angles + 2 * np.pi * arm / arm_count for arm in range(arm_count))
    arms = [angles[:, None] * np.c_[np.cos(phase), np.sin(phase)] for phase in phases]
    return [rng.normal(arm, rng.uniform(0.02, 0.2)) for arm in arms]


@register_generator
def make_shell_and_cores(rng):
    dimension, size = rng.integers(2, 4), _draw_size(rng, 100, 500)
    cores = [rng.normal(0, 0.07, (size, dimension)) + shift for shift in (-0.17, 0.17)]
    return [_draw_ball(rng, 2 * size, dimension, 0.8), *cores[: rng.integers(1, 3)]]


@register_generator
def make_arc_and_blobs(rng):
    size = _draw_size(rng, 80, 300)
    arc = _draw_arc(rng, size, 1, rng.uniform(0.03, 0.08), 0, rng.uniform(3.5, 5.5))
    return [arc, *(rng.normal([x, 0], rng.uniform(0.1, 0.17), (size, 2)) for x in (-0.35, 0.35))]


@register_generator
def make_disk_in_crescent(rng):
    size = _draw_size(rng, 200, 800)
    annulus = _draw_ball(rng, size, 2, 0.55) * 2
    crescent = annulus[annulus[:, 1] < rng.uniform(-0.3, 0.6)]
    return [crescent, _draw_ball(rng, size // 4) * 0.95 + [0, rng.uniform(0, 0.3)]]


@register_generator
def make_linked_rings(rng):
    size, deviation = _draw_size(rng, 200, 600), rng.uniform(0.03, 0.12)
    first, second = (_draw_arc(rng, size, 1, 0) for _ in range(2))
    rings = [np.insert(first, 2, 0, axis=1), np.insert(second + np.array([1, 0]), 1, 0, axis=1)]
    return [rng.normal(ring, deviation) for ring in rings]


@register_generator
def make_zigzag(rng):
    size, deviation = _draw_size(rng, 60, 200), rng.uniform(0.01, 0.05)
    x = rng.uniform(0, 4, 3 * size)
    zigzag = rng.normal(np.c_[x, abs(x % 2 - 1) * 2], deviation)
    blobs = [rng.normal(center, 0.12, (size // 2, 2)) for center in ([1, 1.7], [3, 1.7])]
    return [zigzag, *blobs]


@register_generator
def make_strokes(rng):
    size, deviation = _draw_size(rng, 150, 800), rng.uniform(0.02, 0.11)
    phase, lengths = rng.uniform(0, 6), rng.uniform(3, 12, rng.integers(2, 6))
    abscissas = [rng.uniform(0, length, int(size * length / 8)) for length in lengths]
    return [rng.normal(np.c_[x, np.sin(x + phase) + i], deviation) for i, x in enumerate(abscissas)]


@register_generator
def make_regions(rng):
    """Uniform regions of unequal size: Voronoi cells without their margins."""
    sites, points = _draw_centers(rng, rng.integers(4, 9), 1) * [1.8, 1], rng.random((5000, 2))
    points = points * (np.ptp(sites, axis=0) + 1) + sites.min(axis=0) - 0.5
    warped = points + 0.3 * np.sin(2 * points[:, ::-1])
    distances = np.linalg.norm(warped[:, None] - sites, axis=2) * rng.uniform(0.8, 1.25, len(sites))
    is_inside = np.diff(np.sort(distances)[:, :2]).ravel() > rng.uniform(0.15, 0.3)
    return [points[is_inside & (distances.argmin(axis=1) == i)] for i in range(len(sites))]


@register_generator
def make_interlocked_regions(rng):
    """A thick ring around two disks, beside two thick interlocked crescents and a bar."""
    density = _draw_size(rng, 80, 180)
    ring = 2.2 * _draw_ball(rng, 7 * density, 2, 0.73)
    disks = [0.55 * _draw_ball(rng, density) + [x, 0] for x in (-0.75, 0.75)]
    first, second = (1.5 * _draw_ball(rng, 4 * density, 2, 0.65) for _ in range(2))
    crescents = [first[first[:, 1] > 0] + [4.1, -0.3], second[second[:, 1] < 0] + [5.3, 0.2]]
    bar = rng.random((2 * density, 2)) * [4.5, 0.45] + [2.5, rng.uniform(1.5, 1.8)]
    return [ring, *disks, *crescents, bar]


@register_generator
def make_blobs_and_outlier_groups(rng):
    size = _draw_size(rng, 200, 500)
    corners = np.array([[3, 3], [-3, 3], [3, -3], [-3, -3]])[: rng.integers(2, 5)]
    groups = [rng.normal(corner, 0.1, (rng.integers(3, 12), 2)) for corner in corners]
    return [rng.normal(0, 0.25, (size, 2)), _draw_arc(rng, size, 1.6, 0.08), *groups]


@register_generator
def make_correlated_measurements(rng):
    """Classes that differ in size, mean and covariance, in 4 to 12 columns of one unit."""
    dimension, clusters = rng.integers(4, 13), []
    mixing = _draw_rotation(rng, dimension) * np.geomspace(1, 0.2, dimension)[:, None]
    for center in _draw_centers(rng, rng.integers(2, 7), rng.uniform(2.5, 4.5), 3):
        rows = rng.normal(
            0, rng.uniform(0.7, 1.3, dimension), (_draw_size(rng, 30, 200), dimension)
        )
        rows[:, :3] += center
        clusters.append(rows @ mixing)
    return clusters


@register_generator
def make_skewed_measurements(rng):
    """Log-normal columns whose units differ by orders of magnitude."""
    dimension, clusters = rng.integers(8, 31), []
    loadings, units = rng.normal(size=(4, dimension)), 10 ** rng.uniform(-1, 2, dimension)
    for _ in range(rng.integers(2, 5)):
        size = _draw_size(rng, 50, 350)
        factors = rng.normal(rng.normal(0, 1.3, 4), 1, (size, 4))
        clusters.append(np.exp(0.12 * rng.normal(factors @ loadings, 1)) * units)
    return clusters
