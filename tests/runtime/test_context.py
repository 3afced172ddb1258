"""Parallel execution, warnings and cancellation through RunContext."""

import threading

import pytest
from threadpoolctl import threadpool_info

from faircut import CancelledError, FaircutWarning, InputError, RunContext


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
def test_nested_chunks_return_results_in_order(n_jobs):
    context = RunContext(n_jobs)

    def compute_row(row):
        return context.run_chunks(lambda column: row * column, [(column,) for column in range(7)])

    actual = context.run_chunks(compute_row, [(row,) for row in range(9)])
    assert actual == [[row * column for column in range(7)] for row in range(9)]


def test_worker_exception_propagates():
    barrier = threading.Barrier(2, timeout=30)

    def fail_in_worker():
        barrier.wait()
        if threading.current_thread().name.startswith("faircut"):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        RunContext(2).run_chunks(fail_in_worker, [(), ()])


def test_keyboard_interrupt_cancels_running_workers():
    context, barrier = RunContext(2), threading.Barrier(2, timeout=30)

    def run_until_interrupted():
        barrier.wait()
        while threading.current_thread().name.startswith("faircut"):
            context.raise_if_cancelled()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        context.run_chunks(run_until_interrupted, [(), ()])


def test_cancellation_skips_pending_chunks_and_stops_budgets():
    context, processed = RunContext(1), []

    def process_chunk(index):
        processed.append(index)
        context.cancel()

    with pytest.raises(CancelledError):
        context.run_chunks(process_chunk, [(0,), (1,)])
    assert processed == [0]
    with pytest.raises(CancelledError):
        context.create_budget(10).spend(1)


def test_warning_goes_to_callback_or_to_caller():
    received, warning = [], FaircutWarning("message")
    context = RunContext(on_warning=received.append)
    context.emit_warning(warning)
    context.emit_warning(FaircutWarning("message"))
    assert received == context.warnings == [warning]
    with pytest.warns(FaircutWarning) as records:
        RunContext().emit_warning(warning)
    assert records[0].filename == __file__


def test_blas_limit_lasts_until_last_context_exits():
    def get_blas_thread_counts():
        return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]

    with RunContext():
        pass  # loads SciPy's BLAS
    original = get_blas_thread_counts()
    with RunContext():
        with RunContext():
            limited = get_blas_thread_counts()
        assert 1 in limited
        assert get_blas_thread_counts() == limited
    assert get_blas_thread_counts() == original


@pytest.mark.parametrize("n_jobs", [0, 1.5, True])
def test_invalid_n_jobs_is_rejected(n_jobs):
    with pytest.raises(InputError, match="n_jobs"):
        RunContext(n_jobs)
