"""The device benchmark, on a small graph."""

import time
from itertools import count

from benchmarks import devices


def test_prints_equal_results_at_every_thread_count(capsys, monkeypatch):
    monkeypatch.setattr(devices, "MAX_REPEAT_COUNT", 1)
    monkeypatch.setattr(devices, "METHODS", {"paper": devices.METHODS["paper"]})
    devices.main(["--millions", "0.06"])
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()]
    assert any(row[0] == "Whole fit" for row in rows)
    results = {tuple(row[3:]) for row in rows if row[0] == "paper" and row[1] != "GPU"}
    assert len(results) == 1


def test_stage_timer_counts_the_longest_chunk_as_serial(monkeypatch):
    ticks = count()
    monkeypatch.setattr(time, "perf_counter", lambda: next(ticks))
    timer = devices.StageTimer()
    timer.run_chunks(lambda length: [next(ticks) for _ in range(length - 1)], [(2,), (9,), (4,)])
    assert sum(timer.parallel_seconds.values()) == 2 + 4
