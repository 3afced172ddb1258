"""Time and peak memory of a call, measured in a separate process (Linux only)."""

import ctypes
import gc
import multiprocessing
import re
import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MAX_REPETITIONS = 5
MAX_TOTAL_SECONDS = 10


@dataclass
class Measurement:
    seconds: float
    megabytes: float
    result: Any


def measure_call(function, arguments, warm_up_arguments, timeout):
    """Measure ``function(*arguments)`` after one warm-up call. Return None on timeout.

    The time is the minimum of up to five calls within ten seconds. The memory is the increase in
    peak resident size during the first call.
    """
    context = multiprocessing.get_context("spawn")
    parent_connection, child_connection = context.Pipe()
    process = context.Process(target=_run_child, args=(child_connection,))
    process.start()
    child_connection.close()
    try:
        parent_connection.send((function, arguments, warm_up_arguments))
        parent_connection.recv()  # the warm-up call has returned
        if not parent_connection.poll(timeout):
            return None
        parent_connection.recv()  # the first measured call has returned
        return parent_connection.recv()
    finally:
        process.kill()
        process.join()


def print_row(cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(cells):
    print_row(cells)
    print_row(["---"] * len(cells))


def _run_child(connection):
    warnings.simplefilter("ignore")
    function, arguments, warm_up_arguments = connection.recv()
    function(*warm_up_arguments)
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # otherwise reuse of freed memory would not be counted
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak resident size
    initial_megabytes = _read_status_megabytes("VmRSS")
    connection.send(None)
    durations = []
    while len(durations) < MAX_REPETITIONS and sum(durations) < MAX_TOTAL_SECONDS:
        start = time.perf_counter()
        result = function(*arguments)
        durations.append(time.perf_counter() - start)
        if len(durations) == 1:
            megabytes = _read_status_megabytes("VmHWM") - initial_megabytes
            connection.send(None)
    connection.send(Measurement(min(durations), megabytes, result))


def _read_status_megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
