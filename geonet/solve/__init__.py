"""The choice of route, and the verdict on its answer."""
