"""The sections of the report: each is a generator from `Results` to tables, plots and findings."""
