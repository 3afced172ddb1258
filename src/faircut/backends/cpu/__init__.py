"""Backend that runs compiled kernels on local threads."""
