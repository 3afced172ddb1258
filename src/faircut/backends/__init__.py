"""Execution of array operations on CPU threads, a CUDA device or Dask workers."""
