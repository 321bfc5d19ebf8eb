"""Theorem V's verifier: intervals that hold all that the injections can do to a ReLU network.

A layer's reachable pre-activations are kept as c + Σ A_k z_k + B b, with each z_k in the unit ball
and b in the unit cube. Each ellipsoid A_k z_k comes from an injection, and the zonotope B b from
the units that may switch. Every input has its own draw of the weights. All is differentiable.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor
from torch.linalg import vector_norm

from noisebounds.networks.devices import full_precision
from noisebounds.norms.products import product, row_lengths
from noisebounds.norms.weight_noise import WeightNoise
from noisebounds.theory.verified import relu_band


@dataclass(frozen=True)
class _Arithmetic:
    """A type of number, and the room that is left for its errors.

    Attributes:
        rounding: Twice the unit roundoff u.
        floor: Far more than a length loses when squares vanish. No value may exceed its inverse.
    """

    dtype: torch.dtype
    rounding: float = 0.0
    floor: float = 1e-140


_FLOAT32 = _Arithmetic(torch.float32, 2.0**-23, 1e-10)
_FLOAT64 = _Arithmetic(torch.float64, 2.0**-52)
_DOUBT_GROWTH = 4  # on trained networks, the widths grew by up to about twice the doubt


@dataclass(frozen=True, kw_only=True, eq=False)
class NoisyLayer:
    """A layer of W, with the noise that is drawn on it and the injection that it must withstand.

    Attributes:
        weight: W_d, of shape (out, in).
        bias: Its biases, or zeros.
        deviation: σ_d, the deviation of the noise on each weight.
        constant: κ_d. Each bias has the deviation σ_d·κ_d, and the input's length counts κ_d.
        reach: The longest injection, σ_d·r_d. For the last layer it is √2·σ_D·t.
    """

    weight: Tensor
    bias: Tensor
    deviation: float | Tensor = 0.0
    constant: float | Tensor = 0.0
    reach: float | Tensor = 0.0


@dataclass(frozen=True, eq=False)
class Intervals:
    """For each input and unit, centre ± width. ``length`` bounds that of the layer's input.

    ``doubt`` is the most that rounding has added to any of an input's injections, relatively.
    """

    centre: Tensor
    width: Tensor
    length: Tensor
    doubt: Tensor

    @property
    def lower(self) -> Tensor:
        return self.centre - self.width

    @property
    def upper(self) -> Tensor:
        return self.centre + self.width


@dataclass(frozen=True, eq=False)
class Entrance:
    """All that the verifier needs of some examples: W_1 x + b_1, ‖x‖ and the label."""

    centre: Tensor
    length: Tensor
    labels: Tensor

    @classmethod
    def of(cls, first: NoisyLayer, x: Tensor, labels: Tensor) -> "Entrance":
        largest = x.abs().amax(1, keepdim=True).clamp(min=torch.finfo(x.dtype).tiny)
        length = vector_norm(x / largest, dim=1) * largest[:, 0]  # its squares may be out of range
        return cls(torch.addmm(first.bias, x, first.weight.T), length, labels)

    @classmethod
    def joined(cls, parts: Iterable["Entrance"]) -> "Entrance":
        fields = ((part.centre, part.length, part.labels) for part in parts)
        return cls(*map(torch.cat, zip(*fields, strict=True)))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice | Tensor) -> "Entrance":
        return Entrance(self.centre[rows], self.length[rows], self.labels[rows])


def intervals(
    layers: Sequence[NoisyLayer], entrance: Entrance, generator: torch.Generator | None = None
) -> Iterator[Intervals]:
    """Each hidden layer's pre-activations, and last the label's lead over each class.

    They hold for every injection within reach, under a fresh draw V = W + U for each input.
    They leave no room for rounding. A value that overflows turns all later lengths into NaN.

    >>> one = torch.ones(1, 1, dtype=torch.float64)
    >>> first = NoisyLayer(weight=one, bias=0 * one[0], reach=0.25)
    >>> last = NoisyLayer(weight=torch.cat([one, -one]), bias=torch.zeros(2).double())
    >>> hidden, leads = intervals([first, last], Entrance.of(first, 2 * one, torch.tensor([0])))
    >>> hidden.lower.item(), hidden.upper.item(), leads.lower[0, 1].item()
    (1.5, 2.5, 3.0)
    """
    return _intervals(layers, entrance, WeightNoise(generator), _Arithmetic(entrance.centre.dtype))


def verified_losses(
    layers: Sequence[NoisyLayer], entrance: Entrance, generator: torch.Generator | None = None
) -> Tensor:
    """ℓ̄ for each example: False only if every lead surely exceeds the last layer's reach.

    Most draws pass in float32, and near misses are tried in float64. Each leaves room for rounding.
    A miss that is far wider than that room stays a loss, which is always safe.
    """
    noise, last = WeightNoise(generator), layers[-1]
    with torch.no_grad(), full_precision():
        if len(layers) == 1 or any(map(_too_coarse_in_float32, layers[1:])):
            return _losses(layers, entrance, noise, _FLOAT64)
        *_, leads = _intervals(layers, entrance, noise, _FLOAT32)
        losses = _fails(leads, last, entrance.labels)
        needed = leads.width + (last.reach * leads.length)[:, None]
        far = leads.centre < needed * (1 - _DOUBT_GROWTH * leads.doubt[:, None])
        near = losses & ~far.scatter(1, entrance.labels[:, None], False).any(1)
        if len(rest := near.nonzero()[:, 0]):
            # With the same weights: a fresh draw would give the example a second chance.
            losses[rest] = _losses(layers, entrance[rest], noise.at(rest), _FLOAT64)
    return losses


def _too_coarse_in_float32(layer: NoisyLayer) -> bool:
    """Whether ``_rounding_slack`` would about double the injection, so that few draws pass."""
    slack = 3 * _FLOAT32.rounding * layer.weight.shape[1] * vector_norm(layer.weight)
    return bool(0 < layer.reach < slack)


def _losses(
    layers: Sequence[NoisyLayer], entrance: Entrance, noise: WeightNoise, numbers: _Arithmetic
) -> Tensor:
    *_, leads = _intervals(layers, entrance, noise, numbers)
    return _fails(leads, layers[-1], entrance.labels)


def _fails(leads: Intervals, last: NoisyLayer, labels: Tensor) -> Tensor:
    safe = leads.lower > (last.reach * leads.length)[:, None]  # never true of a NaN
    return ~safe.scatter(1, labels[:, None], True).all(1)


def _intervals(
    layers: Sequence[NoisyLayer], entrance: Entrance, noise: WeightNoise, numbers: _Arithmetic
) -> Iterator[Intervals]:
    """Each layer's rounding is one more injection."""
    first, labels, dtype, rounding = layers[0], entrance.labels, numbers.dtype, numbers.rounding
    inputs = torch.arange(len(labels), device=labels.device)[:, None]
    only_row = torch.zeros_like(inputs)

    def drawn(name: Hashable, mean: Tensor, rows: Tensor, sigma: float | Tensor) -> Tensor:
        values = _rows(mean.to(dtype), rows)
        if not isinstance(sigma, Tensor) and not sigma:
            return values
        return values.addcmul_(noise.rows(name, rows, mean.shape).to(dtype), _like(sigma, values))

    length, centre = _with_constant(entrance.length, first), entrance.centre
    if isinstance(first.deviation, Tensor) or first.deviation:
        # Local reparameterisation: one input meets V_1 once, so V_1 x is W_1 x plus Gaussians.
        shake = noise.rows("first", only_row, centre[:1].shape)[:, 0].to(centre.dtype)
        centre = torch.addcmul(centre, shake, first.deviation * length[:, None])
    slack = torch.zeros_like(length)
    if rounding:  # of the entrance's own sums, and of its change of type
        sizes = vector_norm(first.weight) * length + vector_norm(first.bias)
        slack = torch.finfo(centre.dtype).eps * (first.weight.shape[1] + 8) * sizes
        slack += rounding * vector_norm(centre, dim=1) + numbers.floor
    doubt = slack / (first.reach * length)
    centre = (_leads(centre, labels) if len(layers) == 1 else centre).to(dtype)
    width = torch.zeros_like(centre)
    balls: list[Tensor] = []  # each of shape (inputs, units, columns)
    zonotope, error = centre.new_zeros(*centre.shape, 0), 8 * rounding

    for depth, (below, layer) in enumerate(pairwise(layers), 2):
        error += 2 * centre.shape[1] * rounding  # of any sum so far, relatively
        injected = (below.reach * length * (1 + error) + slack).to(dtype)
        width = _guarded(width + injected[:, None], centre, error, numbers)
        hidden = Intervals(centre, width, length, doubt)
        yield hidden
        lower, upper = hidden.lower, hidden.upper
        length = vector_norm(upper.relu(), dim=1).to(length.dtype) * (1 + error)
        length = _with_constant(length + numbers.floor, layer)

        # Units that are surely off feed nothing forward, so their weights are not even drawn.
        kept, switching = _kept_units(lower, upper)
        slope, gap = relu_band(lower.gather(1, kept), upper.gather(1, kept))
        outgoing = drawn(("weight", depth), layer.weight.T, kept, layer.deviation)
        bias = drawn(("bias", depth), layer.bias[None], only_row, layer.deviation * layer.constant)
        if rounding:
            slack = _rounding_slack(layer, outgoing, bias, numbers, length)
            doubt = doubt.maximum(error + slack / (layer.reach * length))
        if depth == len(layers):
            outgoing, bias = _leads(outgoing, labels), _leads(bias, labels)

        middle = slope * centre.gather(1, kept) + gap
        centre = (bias + product(middle[:, None], outgoing))[:, 0]
        linear = (outgoing * slope[:, :, None]).mT
        places = kept + lower.shape[1] * inputs
        balls = [product(linear, _rows(ball.flatten(0, 1), places)) for ball in balls]
        if rounding or below.reach:
            balls.append((linear * injected[:, None, None]).contiguous())
        generators = (outgoing[:, :switching] * gap[:, :switching, None]).mT
        carried = product(linear, _rows(zonotope.flatten(0, 1), places))
        zonotope = torch.cat([carried, generators], dim=2)
        width = sum(map(row_lengths, balls), zonotope.abs().sum(2))
    width = width + 2 * slack.to(dtype)[:, None]  # a lead is the difference of two rows
    yield Intervals(centre, _guarded(width, centre, error, numbers), length, doubt)


def _rounding_slack(
    layer: NoisyLayer, outgoing: Tensor, bias: Tensor, numbers: _Arithmetic, length: Tensor
) -> Tensor:
    """The length of all that rounding can change in a layer's pre-activations, for each input.

    A sum of n products errs by at most n·u times the sum of their sizes. The centre, the columns
    and the band together hold at most twice each unit's upper end, so Cauchy–Schwarz bounds those
    sums. A drawn weight's two parts are together no larger than |V| + 2|W|.
    """
    weights = vector_norm(outgoing, dim=(1, 2)) + 2 * vector_norm(layer.weight) + numbers.floor
    biases = vector_norm(bias, dim=(1, 2)) + 2 * vector_norm(layer.bias)
    sizes = 2 * weights * length + biases
    return numbers.rounding * (outgoing.shape[1] + 8) * sizes + numbers.floor


def _kept_units(lower: Tensor, upper: Tensor) -> tuple[Tensor, int]:
    """For each input, its units that may switch and then those that are on, padded with the rest.

    Also the most that may switch at any one input.
    """
    may_be_on = upper > 0
    may_switch = may_be_on & (lower < 0)
    rank = may_be_on.to(torch.uint8) + may_switch
    order = rank.argsort(dim=1, descending=True)
    return order[:, : max(1, int(may_be_on.sum(1).max()))], int(may_switch.sum(1).max())


def _rows(matrix: Tensor, index: Tensor) -> Tensor:
    """matrix[index], by copying whole rows."""
    return matrix.contiguous().index_select(0, index.flatten()).unflatten(0, index.shape)


def _leads(scores: Tensor, labels: Tensor) -> Tensor:
    """The label's entry minus each entry, along the last axis."""
    index = labels.view(-1, *[1] * (scores.ndim - 1))
    return scores.take_along_dim(index, dim=-1) - scores


def _with_constant(length: Tensor, layer: NoisyLayer) -> Tensor:
    return torch.hypot(length, _like(layer.constant, length))


def _guarded(width: Tensor, centre: Tensor, error: float, numbers: _Arithmetic) -> Tensor:
    """The width with room for this relative error and for underflow; NaN if it is out of range."""
    size = centre.abs() + width
    width = width * (1 + error) + numbers.rounding * size + numbers.floor
    return width.where(size < 1 / numbers.floor, torch.nan)


def _like(value: float | Tensor, other: Tensor) -> Tensor:
    return torch.as_tensor(value, dtype=other.dtype, device=other.device)
