"""The built-in solvers, in the order of every table and legend."""

import zlib
from typing import NamedTuple

AUTO = "geonet-auto"
OPERATOR = "geonet-operator"
CLASSICAL = "geonet-classical"
PAPER = "geonet-paper"
CROSS_FADE = "cross-fade"

LIBRARY = (AUTO, OPERATOR, CLASSICAL)
PUBLISHED = (PAPER, "geonet-er", "geonet-ge", "geonet-authors")


class Look(NamedTuple):
    colour: str
    marker: str
    description: str


# The library is warm, the published models purple and the rest cool.
ROSTER = {
    AUTO: Look("#d62728", "o", "Default method: corrected until it passes its check"),
    OPERATOR: Look("#ff8c1a", "D", "Network alone"),
    CLASSICAL: Look("#7a3b12", "s", "Classical steps, no network"),
    PAPER: Look("#7b3fb5", "^", "Published GeONet, trained here (convolutional on pictures)"),
    "geonet-er": Look("#e377c2", "<", "Published ER-GeONet, trained here"),
    "geonet-ge": Look("#b79ce0", ">", "Published GE-GeONet, trained here"),
    "geonet-authors": Look("#a3156f", "v", "Published GeONet, authors' weights"),
    "ott-barycenter": Look("#1f5fb4", "o", "OTT-JAX debiased barycenter"),
    "ott-bridge": Look("#56b4e9", "D", "OTT-JAX Sinkhorn bridge"),
    "pot-barycenter": Look("#8fc952", "s", "POT barycenter"),
    "pot-debiased": Look("#1b7f3b", "P", "POT debiased barycenter"),
    "pot-exact": Look("#b8a800", "h", "POT linear program"),
    "pot-multiscale": Look("#66701c", "d", "Coarse-to-fine linear program, built here on POT"),
    "benamou-brenier": Look("#11a59c", "X", "Benamou-Brenier, written here"),
    CROSS_FADE: Look("#8a8a8a", "p", "Cross-fade, no transport"),
}


def look(solver: str) -> Look:
    """Return how a solver is shown; an outside solver's look depends on its name alone."""
    code = zlib.crc32(solver.encode())
    colour = ("#000000", "#3d4a6b", "#5c5230", "#2f5555", "#6b3d4a")[code % 5]
    return ROSTER.get(solver, Look(colour, "*dH8^v"[code % 6], "Outside solver"))


def rank(solver: str) -> int:
    """Return a sort key that puts outside solvers last."""
    return [*ROSTER, solver].index(solver)
