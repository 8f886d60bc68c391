"""The benchmark: cases, references, runner and report."""
