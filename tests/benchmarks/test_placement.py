"""The placement benchmark runs at a tiny size."""

from benchmarks import placement


def test_benchmark_reports_met_rules(capsys):
    placement.main(["replanning", "--sizes", "60", "--seeds", "1", "--no-peers"])
    assert "| True |" in capsys.readouterr().out
