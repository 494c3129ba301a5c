"""Factorisations of many small matrices, without a LAPACK call for each."""
