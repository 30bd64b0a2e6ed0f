"""The rules and the MuJoCo loop, as Numba kernels over one record for each episode."""
