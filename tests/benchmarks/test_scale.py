"""The scale benchmark, on a small graph."""

from benchmarks import scale


def test_reports_balance_and_error(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(scale, "call_in_new_process", lambda function, *rest: function(*rest))
    scale.main([str(tmp_path), "--millions", "0.06", "--families", "blocks"])
    *_, balance, error = capsys.readouterr().out.splitlines()[-1].strip("| ").split(" | ")
    assert float(balance) >= 0.8
    assert float(error.rstrip("%")) < 5
