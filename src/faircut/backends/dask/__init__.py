"""The backend of Dask workers, which store the edges and the node arrays of the eigensolver.

Every value on a worker is the result of a deterministic task that does not modify its inputs, so
the scheduler can recompute whatever a lost worker held.
"""

from faircut.core.errors import InputError

try:
    import dask.dataframe
    import distributed  # noqa: F401
except ImportError as error:
    raise InputError(
        f"A Dask cluster requires the package {error.name}. In faircut's source directory, run "
        'pip install ".[dask]".'
    ) from None
del dask
