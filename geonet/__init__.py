"""Wasserstein geodesics between densities on regular grids in 1, 2 and 3 dimensions."""
