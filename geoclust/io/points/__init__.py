"""Which columns of a table have which role, and the rows that a kind of point reads."""
