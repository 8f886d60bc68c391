"""Adapters for POT, the Python Optimal Transport library."""

import os

# POT imports every array library that it finds, which would count against its time and memory.
for _backend in ("JAX", "CUPY", "TENSORFLOW"):
    os.environ.setdefault(f"POT_BACKEND_DISABLE_{_backend}", "1")
