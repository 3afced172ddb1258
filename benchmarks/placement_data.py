"""Generated schools and rosters, and an independent check of a school's rules."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

CLASS_SIZE, CHOICE_COUNT, PRIMARY_SCHOOL_SIZE = 30, 3, 25
GROUP_SHARES = {"gender": (0.5, 0.5), "support": (0.8, 0.2), "language": (0.5, 0.3, 0.2)}
MIN_BALANCE, MAX_MEAN_DIFFERENCE = 0.8, 0.1


@dataclass(frozen=True)
class School:
    """``choices`` has a row of pupils for each pupil; -1 is no choice, and no pin."""

    groups: dict[str, np.ndarray]
    scores: np.ndarray
    choices: np.ndarray
    pins: np.ndarray
    together: np.ndarray
    apart: np.ndarray
    sizes: list[tuple[int, int]]

    @property
    def choice_pairs(self):
        pupils, ranks = np.nonzero(self.choices >= 0)
        return np.c_[pupils, self.choices[pupils, ranks]]

    @property
    def adjacency(self):
        pairs, shape = self.choice_pairs, (len(self.scores),) * 2
        return sparse.csr_array((np.ones(len(pairs)), pairs.T), shape=shape)


def make_school(pupil_count, seed):
    """Pupils mostly choose friends of their own gender and primary school, and often mutually."""
    rng, class_count = np.random.default_rng(seed), round(pupil_count / CLASS_SIZE)
    groups = {name: draw_groups(rng, pupil_count, shares) for name, shares in GROUP_SHARES.items()}
    primary = rng.integers(max(2, pupil_count // PRIMARY_SCHOOL_SIZE), size=pupil_count)
    gender = groups["gender"]
    closeness = rng.lognormal(0, 1.5, (pupil_count, pupil_count))
    closeness *= closeness.T * (1 + 5 * (gender[:, None] == gender))
    closeness *= 1 + pupil_count / 10 * (primary[:, None] == primary)
    np.fill_diagonal(closeness, 0)
    choices = np.argsort(rng.exponential(size=closeness.shape) / (closeness + 1e-30))
    scores = 100 + 5 * rng.normal(size=primary.max() + 1)[primary] - 10 * groups["support"]
    linked = rng.permutation(pupil_count)
    pinned, together, apart = np.split(linked, 2 * (pupil_count // np.array([40, 24, 7])))[:3]
    pins = np.full(pupil_count, -1)
    pins[pinned] = np.arange(len(pinned)) % class_count
    # Every other class has an exact size.
    targets = (pupil_count + np.arange(class_count)) // class_count
    sizes = [(size - index % 2, size + index % 2) for index, size in enumerate(targets.tolist())]
    return School(
        groups,
        np.rint(scores + 12 * rng.normal(size=pupil_count)),
        choices[:, :CHOICE_COUNT],
        pins,
        together.reshape(-1, 2),
        apart.reshape(-1, 2),
        sizes,
    )


def draw_groups(rng, count, shares):
    return rng.permutation(np.searchsorted(np.cumsum(shares), (np.arange(count) + 0.5) / count))


def change_enrollment(school, labels, seed, join_count=3, leave_count=2):
    """Return the school after some pupils join and leave, and the initial labels."""
    rng, old_count = np.random.default_rng(seed), len(labels)
    staying = np.sort(rng.permutation(old_count)[leave_count:])
    indices = np.full(old_count + 1, -1)
    indices[staying] = np.arange(len(staying))

    # Each new pupil takes each property from another random pupil.
    def extend_column(values):
        return np.r_[values[staying], values[rng.choice(old_count, join_count)]]

    together, apart = (indices[pairs] for pairs in (school.together, school.apart))
    changed = replace(
        school,
        groups={name: extend_column(codes) for name, codes in school.groups.items()},
        scores=extend_column(school.scores),
        choices=indices[extend_column(school.choices)],
        pins=np.r_[school.pins[staying], [-1] * join_count],
        together=together[together.min(axis=1) >= 0],
        apart=apart[apart.min(axis=1) >= 0],
    )
    return changed, np.r_[labels[staying], [-1] * join_count]


def count_kept_choices(school, labels):
    return int(np.equal(*labels[school.choice_pairs.T]).sum())


def compute_balance(labels, codes):
    counts = sparse.coo_array((np.ones(len(labels)), (labels, codes))).toarray()
    ratios = counts / counts.sum(axis=1, keepdims=True) / (counts.sum(axis=0) / len(labels))
    return min(ratios.min(), 1 / ratios.max())


def meets_rules(school, labels):
    sizes, (lower, upper) = (
        np.bincount(labels, minlength=len(school.sizes)),
        np.transpose(school.sizes),
    )
    differences = np.bincount(labels, school.scores) / sizes - school.scores.mean()
    is_kept = (labels[school.choices] == labels[:, None]) & (school.choices >= 0)
    return bool(
        ((lower <= sizes) & (sizes <= upper)).all()
        and min(compute_balance(labels, codes) for codes in school.groups.values())
        >= MIN_BALANCE - 1e-9
        and np.abs(differences).max() <= MAX_MEAN_DIFFERENCE * school.scores.std() + 1e-9
        and ((school.pins < 0) | (school.pins == labels)).all()
        and np.equal(*labels[school.together.T]).all()
        and np.not_equal(*labels[school.apart.T]).all()
        and (is_kept.any(axis=1) | (school.choices < 0).all(axis=1)).all()
    )


def make_roster(team_count, seed, team_size=5):
    """Return three attributes for which perfectly balanced teams exist, and a random network."""
    rng, person_count = np.random.default_rng(seed), team_count * team_size
    order = rng.permutation(person_count)
    compositions = {"gender": (3, 2), "role": (2, 2, 1), "site": (4, 1)}
    groups = {}
    for name, counts in compositions.items():
        teams = np.tile(np.repeat(np.arange(len(counts)), counts), (team_count, 1))
        groups[name] = rng.permuted(teams, axis=1).ravel()[order]
    people = np.arange(person_count).repeat(CHOICE_COUNT)
    colleagues = (people + rng.integers(1, 50, len(people))) % person_count
    return groups, sparse.csr_array(
        (np.ones(len(people)), (people, colleagues)), (person_count,) * 2
    )
