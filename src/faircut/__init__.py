"""Fair, private and fast clustering of networks and tables."""

import lazy_loader

__version__ = "0.2.0"

# The names in __init__.pyi are imported on first use: scikit-learn and numba take a second to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("sharded_graph")  # `from faircut import *` must work without the dask extra
