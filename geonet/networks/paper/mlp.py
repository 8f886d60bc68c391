"""Plain and gated multilayer perceptrons that run on values or on jets."""

from torch import Tensor, nn
from torch.nn import functional

from geonet.networks.paper.jet import Jet, activate


def affine[Field: (Tensor, Jet)](layer: nn.Linear, field: Field) -> Field:
    if isinstance(field, Tensor):
        return layer(field)
    return field.linear(lambda part: functional.linear(part, layer.weight), layer.bias)


class MLP(nn.Module):
    """``depth`` hidden layers of one width, then a linear output.

    Plain: H = f(W H). Gated (Wang, Teng and Perdikaris): U, V and the first H are layers of the
    input, and each later layer is Z = f(W H), H = (1 - Z) U + Z V.
    """

    def __init__(
        self, inputs: int, width: int, depth: int, outputs: int, activation: str, gated: bool
    ) -> None:
        super().__init__()
        self.activation = activation
        self.entries = nn.ModuleList(nn.Linear(inputs, width) for _ in range(3 if gated else 1))
        self.hidden = nn.ModuleList(nn.Linear(width, width) for _ in range(depth - 1))
        self.output = nn.Linear(width, outputs)

    def forward[Field: (Tensor, Jet)](self, field: Field) -> Field:
        entries: list[Field] = [self._layer(entry, field) for entry in self.entries]
        state, encoders = entries[0], entries[1:]
        for layer in self.hidden:
            state = self._layer(layer, state)
            if encoders:
                state = encoders[0] + state * (encoders[1] - encoders[0])
        return affine(self.output, state)

    def _layer[Field: (Tensor, Jet)](self, layer: nn.Module, field: Field) -> Field:
        assert isinstance(layer, nn.Linear)
        return activate(self.activation, affine(layer, field))
