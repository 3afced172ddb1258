"""From a school's workbook to class lists."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_support import run_command, run_json_command

CHOICE_COLUMNS = ["friend 1", "friend 2"]
RULES = (
    "--id name --group gender --balance-mean score --max-mean-difference 0.2 --pin class "
    "--keep-a-neighbour --apart school.xlsx::Apart"
)
COMMAND = f"graph school.xlsx::Friends --nodes school.xlsx::Pupils {RULES}"


def write_school(names):
    """Write a workbook of three sheets, and return its pupils and their choices."""
    rng, count = np.random.default_rng(0), len(names)
    pupils = pd.DataFrame({"name": names, "gender": np.resize(["F", "M"], count)})
    pupils["score"] = rng.integers(40, 100, count)
    pupils["class"] = ["7/C"] + [None] * (count - 1)
    offsets = np.array([rng.choice(count - 1, 2, replace=False) + 1 for _ in names])
    targets = np.array(names)[(np.arange(count)[:, None] + offsets) % count]
    friends = pd.DataFrame(targets, pd.Index(names, name="name"), CHOICE_COLUMNS)
    options = {"options": {"strings_to_formulas": False}}
    with pd.ExcelWriter("school.xlsx", "xlsxwriter", engine_kwargs=options) as workbook:
        pupils.to_excel(workbook, sheet_name="Pupils", index=False)
        friends.to_excel(workbook, sheet_name="Friends")
        pairs = pd.DataFrame({"first": [names[1]], "second": [names[2]]})
        pairs.to_excel(workbook, sheet_name="Apart", index=False)
    return pupils.set_index("name"), friends


def read_workbook(path):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # within pandas
        return pd.read_excel(path, sheet_name=None, engine="calamine")


@pytest.fixture
def names():
    return ["=1+1", *(f"pupil {index}" for index in range(35))]


def test_workbook_has_class_lists_and_rules(names):
    pupils, friends = write_school(names)
    text = run_command(f"{COMMAND} --sizes 7A=12,7B=10-14,7/C=12 -o classes.xlsx").stdout
    sheets = read_workbook("classes.xlsx")
    assert list(sheets) == ["labels", "7A", "7B", "7-C", "rules"]
    labels = sheets["labels"].set_index("id")["cluster"]
    assert labels["=1+1"] == "7/C"
    assert labels[names[1]] != labels[names[2]]
    for title, name in [("7A", "7A"), ("7B", "7B"), ("7-C", "7/C")]:
        assert sheets[title].to_dict("list") == {"id": labels.index[labels == name].tolist()}
    is_met = friends.apply(lambda column: column.map(labels) == labels)
    assert is_met.any(axis=1).all()
    assert f"Choices met: {is_met.sum().sum()} of 72" in text

    rules = sheets["rules"].set_index("rule")
    assert set(rules["verdict"].dropna()) == {"met"}
    assert rules.loc["all rules", "found"] == "6 of 6 met"
    means = pupils["score"].groupby(labels).mean()
    (mean_row,) = rules.filter(like="mean of score", axis=0)[means.index].to_numpy()
    assert mean_row == pytest.approx(means.to_numpy(), rel=1e-5)
    counts = pd.crosstab(labels, pupils["gender"])["F"]
    assert rules.loc["gender: F", counts.index].tolist() == counts.tolist()


def test_class_lists_hold_attributes_only_on_request(names):
    pupils = write_school(names)[0].assign(marks=[[1, 2]] * 36, born=pd.Timestamp("2015-01-01"))
    pupils.to_parquet("pupils.parquet")
    options = "--id name --group gender --sizes A=18,B=18 -o classes.xlsx --append-columns"
    run_command(f"graph --nodes pupils.parquet {options}")
    members = read_workbook("classes.xlsx")["A"].set_index("name")
    assert members[["gender", "score"]].equals(pupils.loc[members.index, ["gender", "score"]])


def test_replanning_lists_who_moved_joined_and_left(names):
    write_school(names)
    initial = pd.Series(np.resize(["7A", "7A", "7/C", "7/C"], 36), [*names[:-1], "former"])
    initial.rename("cluster").to_csv("initial.csv", index_label="id")
    command = f"{COMMAND} --equal-sizes --initial-labels initial.csv -o classes.xlsx"
    changes = run_json_command(f"{command} --report report.html")["changes"]
    sheets = read_workbook("classes.xlsx")
    labels = sheets["labels"].set_index("id")["cluster"]
    moved = [name for name in names[:-1] if labels[name] != initial[name]]
    assert changes == {
        "moves": [{"id": n, "initial": initial[n], "cluster": labels[n]} for n in moved],
        "joined": [names[-1]],
        "left": ["former"],
    }
    assert sheets["moved"]["id"].tolist() == moved
    assert "=1+1 (7A to 7/C)" in run_command(command).stdout
    assert f"{len(moved)} moved, 1 joined, 1 left" in Path("report.html").read_text("utf-8")
    assert "'=1+1' is pinned" in run_command(f"{command} --max-moves 0", status=2).stderr


def test_roster_may_hold_its_own_choices(names):
    pupils, friends = write_school(names)
    pupils.join(friends.set_axis(["buddy", "partner"], axis=1)).to_parquet("roster.parquet")
    command = "graph --nodes roster.parquet --id name --choice buddy --choice partner -k 3"
    assert run_json_command(f"{command} --group gender")["choices"]["total"] == 72
