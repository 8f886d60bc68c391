"""Seeded sources of densities, for training and for scoring."""
