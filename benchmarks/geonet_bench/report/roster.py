"""The built-in solvers, in the order of every table and legend."""

AUTO = "geonet-auto"
OPERATOR = "geonet-operator"
CLASSICAL = "geonet-classical"
PAPER = "geonet-paper"
OTT = "ott-barycenter"
CROSS_FADE = "cross-fade"

PUBLISHED = (PAPER, "geonet-er", "geonet-ge", "geonet-authors")
OURS = (AUTO, OPERATOR, CLASSICAL)

DESCRIPTIONS = {
    AUTO: "Our default: corrected until it passes its check",
    OPERATOR: "Our network alone",
    CLASSICAL: "Our classical steps, no network",
    PAPER: "Published GeONet, trained here (convolutional on pictures)",
    "geonet-er": "Published ER-GeONet, trained here",
    "geonet-ge": "Published GE-GeONet, trained here",
    "geonet-authors": "Published GeONet, authors' weights",
    OTT: "OTT-JAX debiased barycenter",
    "ott-bridge": "OTT-JAX Sinkhorn bridge",
    "pot-barycenter": "POT barycenter",
    "pot-debiased": "POT debiased barycenter",
    "pot-exact": "POT linear program",
    "benamou-brenier": "Benamou-Brenier finite differences",
    CROSS_FADE: "Cross-fade, no transport",
}


def is_peer(solver: str) -> bool:
    """Say whether a solver is no GeONet; the cross-fade and outside solvers are peers too."""
    return solver not in OURS + PUBLISHED


def rank(solver: str) -> tuple[int, str]:
    """Return a sort key that puts outside solvers last."""
    return (list(DESCRIPTIONS).index(solver) if solver in DESCRIPTIONS else 99), solver
