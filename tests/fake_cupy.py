"""A strict substitute for CuPy that runs without a GPU.

Arrays wrap NumPy arrays, but cannot be mixed with them. RawKernel compiles its source with NVRTC,
to check it, and with the host C++ compiler, to run it. Only what faircut uses is provided.
"""

import ctypes
import re
import shutil
import subprocess
import tempfile
from functools import cache
from importlib.metadata import files
from pathlib import Path
from types import SimpleNamespace

import numpy as np

COMPILER = shutil.which("c++")
HOST_HEADER = """
#define __global__
#define __device__
static thread_local struct { unsigned x; } blockIdx, blockDim, threadIdx;
extern "C" { double sqrt(double), exp(double), log(double), pow(double, double); }
static double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
"""
# Threads run in descending order, so a kernel that depends on their order gives a wrong result.
HOST_LAUNCHER = """
extern "C" void launch(unsigned block_count, unsigned block_size, {parameters}) {{
  blockDim.x = block_size;
  for (blockIdx.x = block_count; blockIdx.x--;)
    for (threadIdx.x = block_size; threadIdx.x--;) {name}({arguments});
}}
"""
C_TYPES = {
    "bool": ctypes.c_bool,
    "signed char": ctypes.c_int8,
    "short": ctypes.c_int16,
    "int": ctypes.c_int32,
    "long long": ctypes.c_int64,
    "unsigned char": ctypes.c_uint8,
    "unsigned short": ctypes.c_uint16,
    "unsigned": ctypes.c_uint32,
    "unsigned long long": ctypes.c_uint64,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
}
memory_limit = 10**10


class OutOfMemoryError(MemoryError):
    pass


def unwrap(value):
    if isinstance(value, np.ndarray):
        raise TypeError("A host array was passed to a device operation.")
    if isinstance(value, tuple | list):
        return type(value)(map(unwrap, value))
    return value._array if isinstance(value, ndarray) else value


def wrap_function(function):
    def call_function(*arguments, **options):
        result = function(*unwrap(arguments), **{key: unwrap(v) for key, v in options.items()})
        return None if result is None else ndarray(np.asarray(result))

    return call_function


class ndarray:
    __array_ufunc__ = None

    def __init__(self, array):
        self._array = array

    def __array__(self, *arguments, **options):
        raise TypeError("A device array was passed to a host operation.")

    def __getattr__(self, name):
        if name in ("shape", "dtype", "ndim", "size", "nbytes", "flags", "strides"):
            return getattr(self._array, name)
        raise AttributeError(f"The fake CuPy array has no attribute {name!r}.")

    def __len__(self):
        return len(self._array)

    def __bool__(self):
        return bool(self._array)

    def __float__(self):
        return float(self._array)

    @property
    def T(self):
        return ndarray(self._array.T)

    def get(self, out=None):
        if out is None:
            return self._array.copy(order="C")
        assert (out.shape, out.dtype, out.flags.c_contiguous) == (self.shape, self.dtype, True)
        out[...] = self._array
        return out

    def set(self, array):
        assert (type(array), array.shape, array.dtype) == (np.ndarray, self.shape, self.dtype)
        self._array[...] = array


OPERATORS = "getitem setitem neg add iadd sub isub mul imul rmul truediv itruediv matmul lt gt"
for name in [
    *(f"__{operator}__" for operator in OPERATORS.split()),
    *("astype", "sum", "min", "max", "argmin", "mean", "copy", "reshape"),
]:
    setattr(ndarray, name, wrap_function(getattr(np.ndarray, name)))
square, maximum, sqrt = map(wrap_function, (np.square, np.maximum, np.sqrt))


def zeros(shape, dtype=float):
    if (byte_count := np.prod(shape) * np.dtype(dtype).itemsize) > memory_limit:
        raise OutOfMemoryError(f"Out of memory allocating {byte_count:,} bytes.")
    return ndarray(np.zeros(shape, dtype))


def empty(shape, dtype=float):
    """Return NaNs or -1s, so that reading an uninitialized element changes the result."""
    array = zeros(shape, dtype)
    array._array.reshape(-1).view(np.uint8)[:] = 255
    return array


def get_default_memory_pool():
    return SimpleNamespace(free_bytes=lambda: 0)


cuda = SimpleNamespace(
    runtime=SimpleNamespace(getDeviceCount=lambda: 1, memGetInfo=lambda: (memory_limit,) * 2),
    memory=SimpleNamespace(OutOfMemoryError=OutOfMemoryError),
    get_current_stream=lambda: SimpleNamespace(synchronize=lambda: None),
)


class RawKernel:
    def __init__(self, code, name):
        self._launch, self._parameter_types = compile_for_host(code, name)

    def __call__(self, grid, block, arguments):
        assert 0 < grid[0] < 2**31
        assert 0 < block[0] <= 1024
        converted = []
        for argument, parameter_type in zip(arguments, self._parameter_types, strict=True):
            c_type = C_TYPES[parameter_type.rstrip("*")]
            assert argument.dtype == c_type
            if parameter_type.endswith("*"):
                assert unwrap(argument).flags.c_contiguous
                converted.append(ctypes.c_void_p(unwrap(argument).ctypes.data))
            else:
                converted.append(c_type(argument.item()))
        self._launch(grid[0], block[0], *converted)


@cache
def compile_for_host(code, name):
    compile_with_nvrtc(code)
    parameters = re.search(rf"__global__ void {name}\((.*?)\)", code)[1]
    types, names = zip(*(each.rsplit(" ", 1) for each in parameters.split(", ")), strict=True)
    launcher = HOST_LAUNCHER.format(parameters=parameters, name=name, arguments=", ".join(names))
    with tempfile.TemporaryDirectory() as directory:
        library = Path(directory, "kernel.so")
        command = [
            COMPILER,
            "-xc++",
            "-",
            "-shared",
            "-fPIC",
            "-nodefaultlibs",
            "-lm",
            "-o",
            library,
        ]
        subprocess.run(command, input=HOST_HEADER + code + launcher, text=True, check=True)
        return ctypes.CDLL(str(library)).launch, types


def compile_with_nvrtc(code):
    """Compile ``code`` to PTX, or raise RuntimeError with the compiler's log."""
    nvrtc, program = load_nvrtc(), ctypes.c_void_p()
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), code.encode(), None, 0, None, None) == 0
    status = nvrtc.nvrtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(b"-arch=compute_75"))
    log_size = ctypes.c_size_t()
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(log_size))
    log = ctypes.create_string_buffer(log_size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    if status:
        raise RuntimeError(log.value.decode())


@cache
def load_nvrtc():
    """Load the builtins library, which sorts first, and then the compiler that depends on it."""
    paths = sorted(file.locate() for file in files("nvidia-cuda-nvrtc") if ".so" in file.suffixes)
    return [ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL) for path in paths][-1]
