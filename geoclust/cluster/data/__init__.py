"""Where the points are held: in memory, or on Dask workers."""
