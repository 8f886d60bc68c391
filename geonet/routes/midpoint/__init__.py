"""The route for inputs that the grid resolves: a potential u on the cells at t = 1/2.

The particle at z at t = 1/2 is at z + (t - 1/2) grad u(z) at time t.
"""
