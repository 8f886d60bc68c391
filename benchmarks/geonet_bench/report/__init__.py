"""Tables, plots and findings, computed from a run's folder alone."""
