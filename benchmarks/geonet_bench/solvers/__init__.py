"""Every contestant by name: GeONet's methods, the classical solvers and users' plug-ins."""
