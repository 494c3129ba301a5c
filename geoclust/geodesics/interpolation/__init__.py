"""Large jobs in few parameters, answered by polynomials through a fixed number of solves."""
