"""A translated kernel computes what its Python source computes."""

from typing import NamedTuple

import fake_cupy
import numpy as np
import pytest

from faircut.runtime.compilation import kernel

pytestmark = pytest.mark.xdist_group("backends")

OFFSET = 3


class Options(NamedTuple):
    scale: np.float32
    table: np.ndarray
    mask: np.ndarray | None


@kernel
def compute_collatz_length(number):
    length = 0
    while number > 1:
        number = 3 * number + 1 if number % 2 else number // 2
        length += 1
    return length


@kernel
def evaluate_constructs(values, options, out, history, totals, start, stop):
    alias, mask = options, options.mask
    scale, table, _ = alias
    for row in range(start, stop):
        value = np.int64(values[row])
        if mask is not None and mask[row]:
            continue
        first, second = value // 4, value % -4
        first, second = second, first
        widened = chained = 0
        for index in range(table.shape[1] - 1, -1, -2):
            history[index] = widened
            widened += table[-1, index] / 2
            if widened > abs(value):
                break
            chained += history[index]
        out[row, 0], out[row, 1] = first, second
        out[row, 2] = widened + chained + (value / 2 or OFFSET)
        out[row, 3] = max(value, 1.5, -np.inf) + (-2 < value <= 5) + (not value) + min(value, 0)
        out[row, 4] = np.uint8(value & 0xFF) ^ (abs(value) << 2) | 1
        out[row, 5] = scale * np.float32(value) + np.sqrt(abs(value)) + 2.0**value + int(value / 3)
        out[row, 6] = compute_collatz_length(abs(value))
        totals[value % 2] += value


@kernel
def copy_slice(values, out, start, stop):
    out[start:stop] = values[start:stop]


@pytest.mark.parametrize("mask", [None, np.arange(300) % 7 == 0])
def test_translated_kernel_matches_the_python_function(gpu, mask, monkeypatch):
    monkeypatch.setattr("faircut.backends.cuda.device.MAX_PRIVATE_THREAD_COUNT", 130)
    rng = np.random.default_rng(0)
    values = rng.integers(-12, 12, size=300).astype(np.int16)
    options = Options(np.float32(0.1), rng.integers(9, size=(2, 7)).astype(np.uint32), mask)
    expected, expected_totals = np.zeros((300, 7)), np.zeros(2)
    evaluate_constructs.py_func(values, options, expected, np.zeros(7), expected_totals, 0, 300)

    out = gpu.allocate((300, 7), np.float64)
    arguments = (*gpu.upload_nested((values, options)), out)
    (totals,) = gpu.run_kernel(evaluate_constructs, arguments, 300, 1, [(7, np.float64)], [2])
    np.testing.assert_allclose(gpu.download(out), expected, rtol=1e-6)
    np.testing.assert_array_equal(totals, expected_totals)


def test_rejects_an_unsupported_construct(gpu):
    with pytest.raises(TypeError, match="cannot contain the expression start:stop"):
        gpu.run_kernel(copy_slice, gpu.upload_nested((np.ones(3), np.ones(3))), 3, 1)


def test_fake_rejects_invalid_cuda_and_host_arrays(fake_gpu):
    with pytest.raises(RuntimeError, match="undefined"):
        fake_cupy.RawKernel('extern "C" __global__ void run(int x) { y = x; }', "run")
    with pytest.raises(TypeError, match="host array"):
        fake_cupy.zeros(3) + np.zeros(3)
    with pytest.raises(TypeError, match="device array"):
        np.concatenate([fake_cupy.zeros(3)])
