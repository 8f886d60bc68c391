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
# Pictures have detail in every cell, which takes thousands of basis functions.
_PICTURES = PaperConfig(
    2,
    sensors=32,
    form="separable",
    branch_width=48,
    branch_depth=5,
    alpha2=2e4,
    beta0=30.0,
    beta1=30.0,
)


def recipe(kind: str, ndim: int, data: str) -> Recipe:
    """Return the settings for ``kind`` (paper, er or ge) on the family ``data``."""
    pictures = ndim == 2 and not data.startswith("gmm")
    config = _PICTURES if pictures else _MIXTURES[ndim]
    if data == "mnist":
        config = replace(config, cells=28, sensors=28, alpha2=3e5)
    if kind == "er":
        config = replace(config, epsilon=2.5e-4)
    if kind == "ge":
        config = replace(config, gradient_weight=2e-5 if pictures else 2e-4)
    shared = Recipe(config, 192, 8e-3, warmup=0.01, optimizer="soap")
    if pictures:
        return replace(shared, batch=16, learning_rate=2e-3, betas=(0.95, 0.99), weight_decay=1e-3)
    return replace(shared, betas=(0.97, 0.99), weight_decay=3e-3)
