"""SCIP's C functions, and the Numba kernels that loop over them or draw instances."""
