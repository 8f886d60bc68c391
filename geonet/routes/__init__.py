"""The ways to find a geodesic. None imports another, and each returns an `Attempt`."""
