"""The backend of an NVIDIA GPU, on CuPy. Its kernels are translated from Python to CUDA C++."""
