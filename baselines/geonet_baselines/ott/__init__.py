"""Adapters for OTT-JAX."""
