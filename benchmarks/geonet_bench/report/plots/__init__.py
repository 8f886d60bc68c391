"""The report's figures, each returned as a `Plot`, or None if the run has nothing to show."""
