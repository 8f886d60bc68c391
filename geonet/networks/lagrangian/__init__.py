"""The Lagrangian GeONet: a network from two densities to their potential at t = 1/2.

The trunk is the cosine basis, so the answer has no flow through the walls and exists on any grid.
The branch is a stack of stages. Each reads m0 and m1 under the potential so far and adds to its
cosine coefficients; an easy pair leaves the stack early. Swapping the inputs flips the sign.
"""
