"""`faircut table`."""

import numpy as np
import pandas as pd
import pytest
from command_support import read_labels, run_command, run_json_command, write_customers
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.pipeline import make_pipeline
from support import get_data_path

from faircut import FairSpectralClustering, TablePreparer, metrics


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    days = pd.to_timedelta(rng.integers(900, size=120), "D")
    table = pd.DataFrame(
        {
            "id": [f"{index:04}" for index in rng.permutation(120)],
            "sex": rng.choice(["f", "m"], 120),
            "income": rng.lognormal(10, 1, 120).round(2),
            "height": rng.normal(1.7, 0.1, 120).round(2),
            "town": rng.choice(["Leeds", "York", "Köln"], 120),
            "member": rng.random(120) < 0.3,
            "joined": pd.Timestamp("2020-01-01") + days,
            "year": 2024,
        }
    )
    table.loc[::13, "height"] = np.nan
    table.loc[::29, "town"] = None
    return table


def fit_library_labels(table, groups=None):
    preparer = TablePreparer(ignore=[name for name in table if name == "sex"])
    pipeline = make_pipeline(preparer, FairSpectralClustering(3, random_state=0))
    labels = pipeline.fit_predict(table, fairspectralclustering__sensitive_features=groups)
    return list(map(str, labels))


def write_with_title_and_footer(table, path):
    with open(path, "w", encoding="utf-8") as file:
        file.write(f"Our members\n\n{table.to_csv(index=False)}Total,,{table['income'].sum()}\n")
        file.write("\nSource: the register of members\n")


WRITERS = {
    "clean.csv": lambda table, path: table.to_csv(path, index=False),
    "indexed.csv": lambda table, path: table.to_csv(path),
    "german.csv": lambda table, path: table.to_csv(
        path, index=False, sep=";", decimal=",", encoding="cp1252"
    ),
    "compressed.tsv.gz": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "totals.csv": write_with_title_and_footer,
    "book.xlsx": lambda table, path: table.to_excel(path, index=False, engine="xlsxwriter"),
    "typed.parquet": lambda table, path: table.to_parquet(path),
}


def test_every_format_gives_labels_of_library(people):
    expected = dict(zip(people["id"], fit_library_labels(people, people["sex"]), strict=True))
    for path, write_table in WRITERS.items():
        write_table(people, path)
        run_command(f"table {path} --group Sex -k 3 -o labels.csv")
        assert list(read_labels().items()) == list(expected.items()), path


def test_summary_accounts_for_every_column(people):
    people.rename(columns={"id": "code"}).to_csv("people.csv", index=False)
    command = "table people.csv --group sex --id code --ignore member -k 3"
    columns = run_json_command(command)["input"]["columns"]
    assert {name: column.get("reason", column["use"]) for name, column in columns.items()} == {
        "code": "the id",
        "sex": "a protected attribute",
        "income": "number",
        "height": "number",
        "town": "categories",
        "member": "ignored",
        "joined": "date",
        "year": "only one value",
    }
    assert f"filled with the median, {people['height'].median():g}" in run_command(command).stdout


def test_summary_describes_segments_in_table_units():
    table = write_customers("customers.csv").set_index("id")
    command = "table customers.csv --group sex -k 3 -o labels.csv"
    summary, labels = run_json_command(command), read_labels()
    matrix = TablePreparer(ignore=["sex"]).fit_transform(table)
    rows = pd.DataFrame(np.asarray(matrix), table.index)
    residuals = rows - rows.groupby(labels).transform("mean")
    assert summary["clusters"]["dispersion"] == pytest.approx(
        {
            "explained_variance": 1 - residuals.var().sum() / rows.var().sum(),
            "silhouette": silhouette_score(rows, labels),
        }
    )
    high_income_label = labels.iloc[2]
    traits = {trait["column"]: trait for trait in summary["segments"][int(high_income_label)]}
    assert traits["income"]["value"] == pytest.approx(
        table["income"][labels == high_income_label].mean()
    )
    assert "home: 100% <b>villa (33% overall)" in run_command(command).stdout


def test_appends_cluster_to_input_columns():
    table = write_customers("customers.csv")
    run_command("table customers.csv -k 3 -o labeled.csv --append-columns")
    pd.testing.assert_frame_equal(pd.read_csv("labeled.csv").drop(columns="cluster"), table)
    assert "-o" in run_command("table customers.csv -k 3 --append-columns", status=2).stderr


def test_scale_none_preserves_coordinates():
    rng, planted = np.random.default_rng(0), np.arange(90) % 2
    noise = rng.integers(2, size=(90, 1)) + rng.normal(0, 0.01, (90, 3))
    coordinates = pd.DataFrame(noise, columns=list("abc")).assign(x=20 * planted + rng.random(90))
    coordinates.to_csv("points.csv", index=False)
    scores = {}
    for scale in ("standard", "none"):
        run_command(f"table points.csv -k 2 --objective inertia --scale {scale} -o labels.csv")
        scores[scale] = adjusted_rand_score(planted, read_labels())
    assert scores["standard"] < 0.1 < scores["none"] == 1


def test_cosine_metric_clusters_directions_of_npy_file():
    rng, planted = np.random.default_rng(0), np.arange(90) % 3
    directions = np.eye(3, 8)[planted] + rng.normal(0, 0.05, (90, 8))
    np.save("vectors.npy", directions * 10 ** rng.uniform(-2, 2, (90, 1)))
    summary = run_json_command("table vectors.npy -k 3 --metric cosine -o labels.csv")
    assert adjusted_rand_score(planted, read_labels()) == 1
    assert summary["clusters"]["dispersion"]["explained_variance"] > 0.9


def test_ambiguous_first_row_is_rejected_until_declared(people):
    numbers = people[["income", "height"]].fillna(1.5)
    numbers.to_csv("numbers.csv", index=False, header=False)
    assert "--no-header" in run_command("table numbers.csv -k 3", status=2).stderr
    run_command("table numbers.csv -k 3 --no-header -o labels.csv")
    assert read_labels().index.tolist() == [str(index + 1) for index in range(120)]
    assert read_labels().tolist() == fit_library_labels(numbers)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--group sex", "Row 7 of people.csv has 'tall' among the numbers of the column 'height'"),
        ("--group gender", "no column 'gender'. Its columns are 'id', 'sex'"),
        ("--group income", "120 d"),
        ("--id town", "Row 2 of people.csv has no id"),
        ("--affinity precomputed", "'nearest_neighbors', 'rbf'"),
        ("-o labels.gexf", "must end in"),
        ("-o out.csv --save-model out.csv", "Two outputs"),
    ],
)
def test_error_names_cause(people, options, cause):
    people = people.astype({"height": object})
    people.loc[5, "height"] = "tall"
    people.to_csv("people.csv", index=False)
    assert cause in run_command(f"table people.csv -k 3 {options}", status=2).stderr


def test_single_gaussian_has_no_clear_structure():
    rows = np.random.default_rng(0).normal(size=(600, 3))
    pd.DataFrame(rows, columns=list("abc")).to_csv("gaussian.csv", index=False)
    assert "no clear structure" in run_command("table gaussian.csv -k auto").stdout


def test_recovers_breast_cancer_classes():
    path = get_data_path("breast-cancer-wisconsin") / "table.csv"
    run_command("table --ignore sample_code --ignore class -k 2 -o labels.csv", path)
    classes = pd.read_csv(path)["class"].tolist()
    assert metrics.misplacement_error(classes, read_labels().tolist()) <= 0.05


def test_balances_two_attributes_of_adult():
    table = pd.read_csv(get_data_path("adult") / "table.csv", nrows=2500)
    table.to_csv("adult.csv", index=False)
    run_command("table adult.csv --group sex --group race -k 3 -o labels.csv")
    for groups in table[["sex", "race"]].to_numpy().T:
        assert metrics.balance(read_labels().tolist(), groups) >= 0.8
