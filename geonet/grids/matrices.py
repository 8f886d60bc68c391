"""Formulas for matrices of one, two or three rows, given as lists of rows."""

from collections.abc import Sequence

import numpy as np

from geonet.arrays.formulas import Value, Vector, clip, dot, maximum, minimum, sqrt, total

Matrix = Sequence[Vector]

# cos(2/3 acos s) on [0, 1], highest power first; it errs by less than 1e-6.
_TRISECTION = np.polynomial.Chebyshev.interpolate(lambda s: np.cos(np.arccos(s) * 2 / 3), 6, (0, 1))
_POWERS = _TRISECTION.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist()


def cofactor(matrix: Matrix, row: int, column: int) -> Value:
    if len(matrix) == 1:
        return 1.0
    if len(matrix) == 2:
        entry = matrix[1 - row][1 - column]
        return entry if row == column else -entry
    a, b, j, k = matrix[(row + 1) % 3], matrix[(row + 2) % 3], (column + 1) % 3, (column + 2) % 3
    return a[j] * b[k] - a[k] * b[j]


def determinant(matrix: Matrix) -> Value:
    if len(matrix) == 2:
        return matrix[0][0] * matrix[1][1] - matrix[0][1] * matrix[1][0]
    return dot(matrix[0], [cofactor(matrix, 0, k) for k in range(len(matrix))])


def solved(matrix: Matrix, vector: Vector) -> Vector:
    """Return x with ``matrix`` x = ``vector``, by Cramer's rule."""
    axes, scale = range(len(matrix)), 1 / determinant(matrix)
    return [dot([cofactor(matrix, j, k) for j in axes], vector) * scale for k in axes]


def is_positive(matrix: Matrix, volume: Value) -> Value:
    """Return whether a symmetric matrix whose determinant is ``volume`` is positive definite."""
    least = minimum(matrix[0][0], volume)
    return (minimum(least, cofactor(matrix, 2, 2)) if len(matrix) == 3 else least) > 0


def lowest_eigenvalue(matrix: Matrix) -> Value:
    """Return a symmetric matrix's least eigenvalue."""
    axes = range(len(matrix))
    mean = total(matrix[k][k] for k in axes) * (1 / len(matrix))
    if len(matrix) == 1:
        return mean
    centred = [[matrix[j][k] - mean if j == k else matrix[j][k] for k in axes] for j in axes]
    if len(matrix) == 2:
        return mean - sqrt(dot(centred[0], centred[0]) + 1e-12)
    radius = sqrt(total(dot(row, row) for row in centred) * (1 / 6) + 1e-12)
    cubes = determinant(centred) / maximum(radius * radius * radius, 1e-18)
    half_cosine, cosine = sqrt(clip(0.5 - 0.25 * cubes, 1e-6, 1.0)), _POWERS[0]
    for coefficient in _POWERS[1:]:
        cosine = cosine * half_cosine + coefficient
    return mean - 2 * radius * cosine
