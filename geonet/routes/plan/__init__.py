"""The route for rough inputs: an entropic plan between their sub-cells, from coarse to fine.

Its dual is concave, so it converges on any input. Time and memory are linear in the occupied
sub-cells. It runs on the CPU.
"""
