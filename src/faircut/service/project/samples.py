"""Generated sample files, one set for each kind of project. They describe no real person."""

import itertools
from pathlib import Path

import numpy as np
import polars as pl
import xlsxwriter

from faircut.core.validation import validate_choice
from faircut.service.project.document import NamedCluster, Rules

_FIRST_NAMES = {
    "F": (
        "Ada Amara Bea Chloe Dina Elif Freya Grace Hana Imani Ivy Jade Kira Lena Maya Mei "
        "Nia Olga Priya Rosa Sara Tess Yara Zoe"
    ),
    "M": (
        "Adam Arjun Ben Caleb Dev Eli Finn Hugo Ivan Jamal Kai Leo Luca Malik Noah Omar "
        "Oscar Ravi Sam Theo Tom Wei Yusuf Zac"
    ),
}
_SURNAMES = (
    "Ali Bell Chen Costa Diaz Evans Fox Gill Haas Ito Jones Khan Kim Lund Mori Nash "
    "Novak Obi Park Reid Rossi Shah Silva Tran Ward Young"
)


def write_sample(kind: str, directory: Path) -> tuple[str, Rules]:
    """Write the sample's files, and return a project name and rules that suit it."""
    validate_choice("sample", kind, ("placement", "table", "network"))
    if kind == "table":
        create_customers(6000).write_csv(directory / "customers.csv")
        return "Sample customers", Rules(cluster_count=4)
    if kind == "network":
        colleagues, messages = _create_network(1200)
        colleagues.write_csv(directory / "colleagues.csv")
        messages.write_csv(directory / "messages.csv")
        return "Sample network", Rules(cluster_count=5)
    with xlsxwriter.Workbook(directory / "school.xlsx") as workbook:
        for title, frame in _create_school().items():
            frame.write_excel(workbook, title, autofit=True)
    classes = tuple(NamedCluster(f"7{letter}", 29, 31) for letter in "ABCDEF")
    return "Sample school", Rules(cluster_count=6, named_clusters=classes, keep_a_neighbour=True)


def create_pupils(pupil_count: int) -> pl.DataFrame:
    """Return a roster in which pupils mostly choose those of their own gender and friend group."""
    rng = np.random.default_rng(0)
    genders = rng.choice(["F", "M"], pupil_count)
    names = {gender: iter(_create_names(gender, pupil_count, rng)) for gender in _FIRST_NAMES}
    ids = np.array([next(names[gender]) for gender in genders])
    friend_groups = rng.integers(pupil_count // 12, size=pupil_count)
    odds = (1 + 7 * np.equal.outer(genders, genders)) * (
        1 + pupil_count * np.equal.outer(friend_groups, friend_groups)
    )
    np.fill_diagonal(odds, 0)
    choices = np.array([rng.choice(ids, 3, replace=False, p=row / row.sum()) for row in odds])
    return pl.DataFrame(
        {
            "Name": ids,
            "Gender": genders,
            "Support": rng.choice(["no", "yes"], pupil_count, p=[0.8, 0.2]),
            "Reading score": rng.normal(100, 15, pupil_count).astype(int),
            **{f"Friend {index + 1}": column for index, column in enumerate(choices.T)},
        }
    )


def create_customers(row_count: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    segments = rng.integers(4, size=row_count)
    centers = np.array([[26, 30, 14], [38, 95, 5], [52, 45, 22], [67, 70, 9]])
    age, spend, visits = rng.normal(centers[segments], [4, 9, 2.5]).clip(1).T
    is_woman = rng.random(row_count) < np.array([0.7, 0.35, 0.55, 0.4])[segments]
    return pl.DataFrame(
        {
            "Customer id": [f"C{number:06d}" for number in range(1, row_count + 1)],
            "Sex": np.where(is_woman, "F", "M"),
            "Age": age.astype(int),
            "Spend per visit": spend.round(2),
            "Visits per year": visits.astype(int),
        }
    )


def _create_names(gender: str, count: int, rng: np.random.Generator) -> list[str]:
    pairs = list(itertools.product(_FIRST_NAMES[gender].split(), _SURNAMES.split()))
    names = [" ".join(pair) for pair in rng.permutation(pairs)]
    suffixes = ["", *(f" {number}" for number in range(2, 2 + count // len(names)))]
    return [name + suffix for suffix in suffixes for name in names]


def _create_school() -> dict[str, pl.DataFrame]:
    pupils = create_pupils(180)
    names = pupils["Name"]
    pins = ["7A", None, None, "7D", *[None] * (len(pupils) - 4)]
    return {
        "Pupils": pupils.insert_column(4, pl.Series("Pinned class", pins)),
        "Together": pl.DataFrame({"Pupil": names[10:13], "Other pupil": names[20:23]}),
        "Apart": pl.DataFrame({"Pupil": names[30:35], "Other pupil": names[40:45]}),
    }


def _create_network(node_count: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    rng = np.random.default_rng(0)
    teams = np.arange(node_count) % 5
    is_woman = rng.random(node_count) < np.array([0.25, 0.4, 0.5, 0.6, 0.75])[teams]
    sources = np.repeat(np.arange(node_count), 6)
    targets = rng.integers(node_count, size=len(sources))
    is_internal = rng.random(len(sources)) < 0.85
    targets = np.where(is_internal, targets - teams[targets] + teams[sources], targets)
    ids = np.array([f"E{number:04d}" for number in range(1, node_count + 1)])
    messages = pl.DataFrame({"From": ids[sources], "To": ids[targets]}).filter(sources != targets)
    return pl.DataFrame({"Id": ids, "Gender": np.where(is_woman, "F", "M")}), messages
