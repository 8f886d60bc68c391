"""Classical solvers, and the protocol that every solver in the benchmark follows."""
