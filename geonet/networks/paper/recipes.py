"""Default settings for training the published GeONet."""

from dataclasses import replace

from geonet.networks.paper.config import PaperConfig
from geonet.networks.recipe import Recipe

_MIXTURES = {
    1: PaperConfig(1, cells=100, sensors=28, frequency=12.0, wall_modes=8, alpha2=5e4),
    2: PaperConfig(2),
    3: PaperConfig(3, sensors=6, density_basis=384, points=512),
}


def recipe(kind: str, ndim: int, data: str) -> Recipe:
    """Return the settings for ``kind`` (paper, er or ge) on the family ``data``."""
    config = _MIXTURES[ndim]
    if kind == "er":
        config = replace(config, epsilon=2.5e-4)
    if kind == "ge":
        config = replace(config, gradient_weight=1e-3)
    return Recipe(
        config,
        batch=192,
        learning_rate=8e-3,
        betas=(0.97, 0.99),
        weight_decay=3e-3,
        warmup=0.01,
        optimizer="soap",
    )
