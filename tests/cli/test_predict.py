"""`faircut table --save-model` and `faircut predict`."""

from pathlib import Path

import pandas as pd
import pytest
from command_support import read_labels, run_command, run_json_command, write_customers

import faircut

COMMAND = "predict model.faircut new.csv -o predicted.csv"


@pytest.fixture
def fitted_labels():
    write_customers("customers.csv")
    options = "--sizes A=1-99,B=1-99,C=1-99 -o labels.csv --save-model model.faircut"
    run_command(f"table customers.csv --group sex {options}")
    return read_labels()


def test_assigns_new_rows_to_their_segments_and_reports_balance(fitted_labels):
    table = write_customers("new.csv", 30, seed=1)
    summary, labels = run_json_command(COMMAND), read_labels("predicted.csv")
    assert labels.index.tolist() == table["id"].tolist()
    assert labels.tolist() == fitted_labels.tolist()[:30]
    expected = faircut.metrics.balance(labels.tolist(), table["sex"].tolist())
    assert summary["clusters"]["balance"] == pytest.approx(expected)
    assert b"c0-17" not in Path("model.faircut").read_bytes()


def test_scores_single_row_with_reordered_columns(fitted_labels):
    write_customers("new.csv", 3, seed=1).iloc[2:, ::-1].to_csv("new.csv", index=False)
    assert run_json_command(COMMAND)["clusters"]["names"] == [fitted_labels.iloc[2]]
    assert read_labels("predicted.csv").tolist() == [fitted_labels.iloc[2]]


def test_missing_group_column_warns_and_missing_feature_fails(fitted_labels):
    table = write_customers("new.csv", 9, seed=1)
    table.drop(columns="sex").to_csv("new.csv", index=False)
    assert "no column 'sex'" in run_command(COMMAND).stderr
    table.drop(columns="income").to_csv("new.csv", index=False)
    assert "no column 'income'" in run_command(COMMAND, status=2).stderr


def test_rejects_truncated_model_and_output_over_model(fitted_labels):
    write_customers("new.csv", 9, seed=1)
    Path("model.csv").write_bytes(Path("model.faircut").read_bytes())
    result = run_command("predict model.csv new.csv -o model.csv", status=2)
    assert "one of the input files" in result.stderr
    Path("model.faircut").write_bytes(Path("model.faircut").read_bytes()[:-40])
    assert "model.faircut" in run_command(COMMAND, status=2).stderr


def test_scores_with_model_saved_from_python():
    table = write_customers("new.csv")[["income", "age"]]
    model = faircut.FairSpectralClustering(3, random_state=0).fit(table)
    faircut.save_model(model, "model.faircut")
    run_command(COMMAND)
    assert pd.read_csv("predicted.csv")["cluster"].tolist() == model.predict(table).tolist()
    table.assign(age="unknown").to_csv("new.csv", index=False)
    assert "Row 2 of new.csv has no number in 'age'" in run_command(COMMAND, status=2).stderr
