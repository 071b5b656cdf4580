"""The numba kernels of the nets."""
