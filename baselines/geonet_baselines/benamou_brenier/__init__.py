"""The dynamic transport problem of Benamou and Brenier, by finite differences.

Minimise the integral of |m|^2 / (2 rho) subject to d rho / dt + div m = 0, with rho given at
t = 0 and 1 and no flux through the walls. No transport code is shared with ``geonet``.
"""
