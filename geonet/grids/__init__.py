"""Operations on regular grids, which know nothing of the routes that use them.

Positions are in cells and in the array's axis order: cell ``i`` is centred at ``i``, so the walls
lie at -1/2 and ``size - 1/2``. Shifts and velocities are in cells too. Only distances and
potentials carry the grid's spacing.
"""
