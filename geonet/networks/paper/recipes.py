"""Default settings for training the published GeONet."""

from dataclasses import replace

from geonet.networks.paper.config import PaperConfig
from geonet.networks.recipe import Recipe

_MIXTURES = {
    1: PaperConfig(
        1,
        cells=100,
        sensors=28,
        branch_width=192,
        branch_depth=5,
        frequency=10.0,
        wall_modes=0,
        density_basis=160,
        alpha2=1.5e5,
        beta0=5.0,
        beta1=5.0,
    ),
    2: PaperConfig(2),
    3: PaperConfig(3, sensors=6, density_basis=384, points=512),
}
# Photographs have far finer detail than mixtures, so the work goes into the density's basis.
_PICTURES = PaperConfig(
    2,
    sensors=14,
    branch_width=192,
    trunk_width=96,
    trunk_depth=2,
    frequency=8.0,
    wall_modes=8,
    density_basis=320,
    points=512,
    alpha2=5e4,
)


def recipe(kind: str, ndim: int, data: str) -> Recipe:
    """Return the settings for ``kind`` (paper, er or ge) on the family ``data``."""
    config = _PICTURES if ndim == 2 and not data.startswith("gmm") else _MIXTURES[ndim]
    if kind == "er":
        config = replace(config, epsilon=2.5e-4)
    if kind == "ge":
        config = replace(config, gradient_weight=2e-4)
    return Recipe(
        config,
        batch=192,
        learning_rate=8e-3,
        betas=(0.97, 0.99),
        weight_decay=3e-3,
        warmup=0.01,
        optimizer="soap",
    )
