"""Default settings for training the published GeONet."""

from geonet.networks.paper.config import PaperConfig
from geonet.networks.recipe import Recipe


def recipe(kind: str, ndim: int, data: str) -> Recipe:
    """Return the settings for ``kind`` (paper, er or ge) on the family ``data``."""
    config = PaperConfig(
        ndim=ndim,
        cells={1: 100, 2: 32, 3: 32}[ndim],
        sensors={1: 32, 2: 12, 3: 6}[ndim],
        epsilon=2.5e-4 if kind == "er" else 0.0,
        gradient_weight=1e-3 if kind == "ge" else 0.0,
    )
    return Recipe(config, batch=128, learning_rate=3e-3, betas=(0.95, 0.99))
