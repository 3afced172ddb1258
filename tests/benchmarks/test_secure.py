"""The secure benchmarks run at a small size."""

from benchmarks import secure


def test_scale_reports_agreement_with_cleartext(capsys):
    secure.main(["scale", "--nodes", "120"])
    rows = capsys.readouterr().out.splitlines()[2:]
    assert [float(row.split("|")[-2]) > 0.9 for row in rows] == [True, True]


def test_matching_reports_its_cost(capsys):
    secure.main(["matching", "--nodes", "2000"])
    assert "| 3 × 2,000 | 1" in capsys.readouterr().out
