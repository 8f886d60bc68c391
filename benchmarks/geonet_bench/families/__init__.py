"""Pairs of continuous densities. The closed forms share no code with the solvers they judge."""
