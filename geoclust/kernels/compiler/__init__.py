"""Every use of Numba and llvmlite. Look here first if a new version of either breaks."""
