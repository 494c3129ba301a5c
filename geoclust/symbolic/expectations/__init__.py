"""Expectations by quadrature: compiled for the solvers, and plain to check everything else."""
