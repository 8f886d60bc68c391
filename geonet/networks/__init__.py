"""Neural operators from a pair of densities to their geodesic."""
