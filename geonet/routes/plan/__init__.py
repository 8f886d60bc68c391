"""The solver of last resort: Newton's method on the entropic dual, at a sub-cell blur.

Its objective is concave, so it converges on any input. It runs on the CPU.
"""
