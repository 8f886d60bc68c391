"""The few primitives that differ between NumPy with Numba and torch.

Code in the other layers takes an `Array` of either kind and never asks which it has. Nothing here
imports torch until it is given a tensor.
"""
