"""numba kernels. They have a folder of their own because any change in it makes them compile again."""

from swarmfit import kernel

# Without reference counts, and without wrappers for Python, they compile in half the time. So none may allocate.
outer = kernel(_nrt=False, no_cfunc_wrapper=True)
inner = kernel(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True, cache=False)
"""For a kernel that only other kernels call."""
