"""Running solvers in worker processes, under a clock and a memory cap."""
