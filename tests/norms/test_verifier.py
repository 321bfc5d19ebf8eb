"""The verifier against a reference value, a plain recurrence, an attack and the lemma."""

from dataclasses import replace
from itertools import pairwise, permutations

import pytest
import torch

from noisebounds.experiments.coverage import within_chance
from noisebounds.norms import verifier
from noisebounds.norms.verifier import (
    Entrance,
    NoisyLayer,
    intervals,
    verified_losses,
)
from noisebounds.norms.weight_noise import WeightNoise
from noisebounds.theory.verified import radii, relu_band


def tensor(values):
    return torch.tensor(values, dtype=torch.float64)


def layer(weight, bias=None, **settings):
    weight = tensor(weight)
    bias = torch.zeros_like(weight[:, 0]) if bias is None else tensor(bias)
    return NoisyLayer(weight=weight, bias=bias, **settings)


def losses(layers, x, labels, seed=0):
    entrance = Entrance.of(layers[0], x, labels)
    return verified_losses(layers, entrance, torch.Generator(x.device).manual_seed(seed))


def at_one_input(layers, x, label, draws):
    return losses(layers, tensor([x]).expand(draws, -1), torch.full((draws,), label))


def random_case(seed, inputs=24):
    """Up to five layers, some with no injection or no constant, and inputs that they get right."""
    generator = torch.Generator().manual_seed(seed)
    widths = torch.randint(2, 8, (2 + seed % 5,), generator=generator).tolist()

    def normal(*shape):
        return torch.randn(shape, generator=generator, dtype=torch.float64)

    layers = [
        NoisyLayer(
            weight=normal(rows, columns) / columns**0.5,
            bias=0.3 * normal(rows),
            constant=float(normal().relu()),
            reach=0.1 * float((normal() + 1).relu()),
        )
        for columns, rows in pairwise(widths)
    ]
    x = normal(inputs, widths[0])
    return layers, x, injected(layers, x, [0.0] * len(layers))[0][-1].argmax(1)


def injected(layers, x, directions):
    """The pre-activations of the injected network, and the length of the last layer's input."""
    values = []
    for each, direction in zip(layers, directions, strict=True):
        length = (x.square().sum(-1, keepdim=True) + each.constant**2 + 1e-300).sqrt()
        values.append(x @ each.weight.T + each.bias + length * each.reach * direction)
        x = values[-1].relu()
    return values, length


def plain_leads(layers, x, label):
    """The recurrence for one input, with no unit left out: centres, widths and the length."""
    balls, cubes, slope = [], [], torch.ones_like(x)
    middle, gap, top = x, torch.zeros_like(x), x
    for each in layers:
        weight, bias, length = each.weight, each.bias, (top @ top + each.constant**2).sqrt()
        if each is layers[-1]:
            weight, bias = weight[label] - weight, bias[label] - bias
        centre = weight @ middle + bias
        balls = [weight * slope @ ball for ball in balls]
        cubes = [*(weight * slope @ cube for cube in cubes), weight * gap]
        if each is not layers[-1]:
            balls.append(each.reach * length * torch.eye(len(weight), dtype=torch.float64))
        width = sum(b.norm(dim=1) for b in balls) + sum(c.abs().sum(1) for c in cubes)
        low, high = centre - width, centre + width
        slope = torch.where(low >= 0, 1.0, torch.where(high <= 0, 0.0, high / (high - low)))
        gap = torch.where((low < 0) & (high > 0), -slope * low / 2, 0.0)
        middle, top = slope * centre + gap, high.relu()
    return centre, width, length


def reference_layers(threshold):
    return [
        layer([[1, 0], [1, -1], [-1, 0]], reach=0.25),
        layer([[3, 1, 1], [0, -1, 1]], reach=0.05),
        layer([[1, -1], [0, 1]], reach=threshold),
    ]


def test_the_reference_value():
    layers = reference_layers(0.3)
    entrance = Entrance.of(layers[0], tensor([[3, 4]]), torch.tensor([0]))
    first, second, leads = intervals(layers, entrance)
    assert first.lower[0].tolist() == pytest.approx([1.75, -2.25, -4.25])
    assert first.upper[0].tolist() == pytest.approx([4.25, 0.25, -1.75])
    assert second.lower[0].tolist() == pytest.approx([4.935050, -0.462867], abs=1e-6)
    assert second.upper[0].tolist() == pytest.approx([13.089950, 0.437867], abs=1e-6)
    found = [second.length[0], leads.length[0], leads.lower[0, 1], leads.upper[0, 1]]
    assert found == pytest.approx([4.257347, 13.097272, 4.297769, 13.301517], abs=1e-6)
    assert not verified_losses(layers, entrance)
    assert verified_losses(reference_layers(0.35), entrance)


def test_the_band_holds_the_relu_and_touches_it():
    lower = torch.linspace(-3, 2, 11, dtype=torch.float64)[:, None]
    g = lower + 2 * torch.linspace(0, 1, 201, dtype=torch.float64)
    slope, gap = relu_band(lower, lower + 2)
    miss = (g.relu() - slope * g - gap).abs().amax(1, keepdim=True)
    torch.testing.assert_close(miss, gap)


@pytest.mark.parametrize("seed", range(20))
def test_leaving_out_units_changes_no_number(seed):
    layers, x, labels = random_case(seed)
    *_, leads = intervals(layers, Entrance.of(layers[0], x, labels))
    plain = [plain_leads(layers, row, label) for row, label in zip(x, labels, strict=True)]
    ours = leads.centre, leads.width, leads.length
    torch.testing.assert_close(ours, tuple(map(torch.stack, zip(*plain, strict=True))))


def attack(layers, x, labels, seed, steps=30, starts=8):
    """Projected gradient descent on each lead less its threshold; the least value found."""
    generator, classes = torch.Generator().manual_seed(seed), len(layers[-1].weight)
    shape = (starts, classes, len(x))
    directions = [
        torch.randn(*shape, len(each.weight), generator=generator, dtype=torch.float64)
        for each in layers[:-1]
    ]
    hidden = list(intervals(layers, Entrance.of(layers[0], x, labels)))[:-1]
    rivals, rows = torch.arange(classes)[:, None], torch.arange(len(x))
    least = torch.full((len(x),), torch.inf, dtype=torch.float64)
    for step in range(steps):
        directions = [
            (e / e.norm(dim=-1, keepdim=True).clamp(min=1)).detach().requires_grad_()
            for e in directions
        ]
        values, length = injected(layers, x.expand(*shape, -1), [*directions, 0.0])
        for value, box in zip(values, hidden, strict=False):
            assert ((value - box.centre).abs() <= box.width + 1e-12).all()
        leads = values[-1][:, rivals, rows, labels] - values[-1][:, rivals, rows, rivals]
        spare = (leads - layers[-1].reach * length[..., 0]).masked_fill(rivals == labels, 1e9)
        least = least.minimum(spare.detach().amin((0, 1)))
        slopes = torch.autograd.grad(spare.sum(), directions)
        directions = [
            e - (1 - step / steps) * slope / (slope.norm(dim=-1, keepdim=True) + 1e-30)
            for e, slope in zip(directions, slopes, strict=True)
        ]
    return least


def least_spare(layers, x, labels):
    """What the verifier promises of the attack's objective."""
    *_, leads = intervals(layers, Entrance.of(layers[0], x, labels))
    spare = leads.lower - layers[-1].reach * leads.length[:, None]
    return spare.scatter(1, labels[:, None], torch.inf).amin(1)


@pytest.mark.slow
def test_gradient_descent_finds_no_injection_that_the_verifier_missed():
    passed = broken = exposed = 0
    for seed in (seed for seed in range(50) if seed % 5):
        layers, x, labels = random_case(seed)
        found, flagged = attack(layers, x, labels, seed), losses(layers, x, labels)
        assert (found >= least_spare(layers, x, labels) - 1e-12).all()
        assert flagged[found <= 0].all()
        passed, broken = passed + int((~flagged).sum()), broken + int((found <= 0).sum())
        short = [*(replace(each, reach=0.9 * each.reach) for each in layers[:-1]), layers[-1]]
        exposed += int((found < least_spare(short, x, labels) - 1e-9).sum())
    # Both outcomes are common, and the attack exposes a verifier that is a tenth too hopeful.
    assert min(passed, broken, exposed) > 100


def with_noise(layers, deviations, beta):
    sizes = radii([len(each.weight) for each in layers], [s > 0 for s in deviations], beta)
    return [
        replace(each, deviation=sigma, reach=sigma * size)
        for each, sigma, size in zip(layers, deviations, sizes, strict=True)
    ]


def pocket(sides, width=1e-4):
    """Errs at the input 1 only while each of its first-layer sums stays within ``width`` of 0."""
    signs = torch.cat([torch.eye(sides), -torch.eye(sides)]).tolist()
    return [
        layer([[0.0]] * sides, [10.0] * sides),
        layer(signs, [-10.0] * sides + [10.0] * sides),
        layer([[1.0] * 2 * sides, [0.0] * 2 * sides], [0.0, width]),
    ]


@pytest.mark.parametrize("sides", [1, 2, 5])
@pytest.mark.parametrize("deviations", [(0.1, 0, 0), (0.1, 0.003, 0), (0.1, 0.001, 0.01)])
@pytest.mark.parametrize("beta", [0.05, 0.3])
def test_the_lemma_on_networks_that_err_only_in_a_pocket(sides, deviations, beta):
    layers, draws = with_noise(pocket(sides), deviations, beta), 4000
    assert at_one_input(pocket(sides), [1.0], 0, 1).all()
    assert within_chance(int((~at_one_input(layers, [1.0], 0, draws)).sum()), draws, beta)
    noise_alone = [replace(each, reach=0.0) for each in layers]
    assert at_one_input(noise_alone, [1.0], 0, draws).double().mean() < 0.3


@pytest.mark.parametrize(
    "layers",
    [
        [layer([[1.0], [1.0]])],
        [layer([[0.0], [0.0]], constant=5.0)],
        [layer([[0.0]], [100.0], constant=3.0), layer([[1.0], [0.0]], [0.0, 100.0])],
    ],
    ids=["last layer", "its biases", "first layer"],
)
def test_at_a_tie_the_lemma_is_sharp(layers):
    """One side of a one-unit layer's interval is harmless, which halves the misses."""
    noisy = with_noise(layers, [0.1, 0.0][: len(layers)], 0.2)
    missed = (~at_one_input(noisy, [2.0], 0, 40_000)).double().mean()
    assert missed == pytest.approx(0.2 / len(layers), abs=0.01)


def test_the_lemma_needs_the_constant_in_the_length():
    """A later layer's noise is almost all on its biases, and the input to it is almost 0."""
    layers = [layer([[1e-9]]), layer([[1.0], [1.0]], constant=1.0)]
    missed = ~at_one_input(with_noise(layers, [0.0, 0.1], 0.1), [1.0], 0, 40_000)
    assert missed.double().mean() == pytest.approx(0.1, abs=0.01)


@pytest.mark.slow
def test_the_draws_are_those_of_whole_noisy_networks():
    layers, x, labels = random_case(8, inputs=1)
    layers = [replace(each, constant=0.7) for each in layers]
    noisy, generator = with_noise(layers, [0.05] * len(layers), 0.2), torch.Generator()

    def jittered(values, deviation):
        return values + deviation * torch.randn(values.shape, generator=generator).double()

    plain = []
    for _ in range(1500):
        drawn = [
            replace(each, weight=jittered(each.weight, 0.05), bias=jittered(each.bias, 0.035))
            for each in noisy
        ]
        plain.append(torch.cat(plain_leads(drawn, x[0], labels[0])[:2]))
    entrance = Entrance.of(noisy[0], x.expand(20_000, -1), labels.expand(20_000))
    *_, leads = intervals(noisy, entrance, generator)
    ours, theirs = torch.cat([leads.centre, leads.width], 1), torch.stack(plain)
    assert ((ours.mean(0) - theirs.mean(0)).abs() <= 0.12 * theirs.std(0) + 1e-12).all()
    torch.testing.assert_close(ours.std(0), theirs.std(0), rtol=0.1, atol=1e-12)


@pytest.mark.parametrize("scale", [1e-200, 1e-160, 1e-100, 1e100, 1e160, 1e200, 1e308])
def test_no_scale_turns_a_loss_into_a_pass(scale):
    for threshold, expected in ((0.3, scale not in (1e-100, 1e100)), (0.35, True)):
        x = scale * tensor([[3, 4]])
        assert losses(reference_layers(threshold), x, torch.tensor([0])).item() == expected


def test_an_overflow_in_a_unit_that_seems_off_is_a_loss():
    for weight, expected in (-1e6, False), (-1e308, True):
        layers = [layer([[weight], [1.0]]), layer([[0.0, 1.0], [0.0, 0.0]])]
        assert at_one_input(layers, [10.0], 0, 1).item() == expected
        *_, leads = intervals(layers, Entrance.of(layers[0], tensor([[10.0]]), torch.tensor([0])))
        assert leads.length.isnan().item() == expected


def test_a_network_whose_units_are_all_off_is_judged_by_its_last_biases():
    layers = [layer([[-1.0]], reach=0.1), layer([[1.0], [1.0], [1.0]], [1.0, 0.0, 0.0])]
    assert losses(layers, tensor([[1.0], [1.0]]), torch.tensor([0, 1])).tolist() == [False, True]


def hard_case(seed):
    """Wider layers, whose weights are of any size, and may cancel to a millionth of it."""
    generator = torch.Generator().manual_seed(seed)
    widths = torch.randint(2, 60, (3 + seed % 6,), generator=generator).tolist()

    def normal(*shape):
        return torch.randn(shape, generator=generator, dtype=torch.float64)

    layers = []
    for columns, rows in pairwise(widths):
        size, sigma = 10 ** float(normal()), 10 ** float(2 * normal() - 5) * (seed % 4 > 0)
        weight = size * normal(rows, columns) / columns**0.5
        if seed % 3 == 0:  # the units come in twins, and a row nearly takes one from the other
            weight[:, 1::2] -= 1e6 * size
            weight[:, : columns // 2 * 2 : 2] += 1e6 * size
            weight[1::2] = weight[: rows // 2 * 2 : 2]
        noise = {"deviation": sigma * size, "reach": 3 * sigma * size, "constant": 0.5}
        layers.append(NoisyLayer(weight=weight, bias=normal(1).expand(rows) * (seed % 2), **noise))
    x = normal(40, widths[0]) * 10 ** float(3 * normal())
    labels = injected(layers, x, [0.0] * len(layers))[0][-1].argmax(1)
    return layers, Entrance.of(layers[0], x, labels)


def escapes_from_float32(seed):
    """For each layer, whether the drawn network's own values leave float32's intervals."""
    layers, entrance = hard_case(seed)
    noise = WeightNoise(torch.Generator().manual_seed(seed))
    rough = list(verifier._intervals(layers, entrance, noise, verifier._FLOAT32))
    bare = [replace(each, reach=0.0) for each in layers]
    exact = verifier._intervals(bare, entrance, noise, verifier._Arithmetic(torch.float64))
    return [
        bool(((e.centre < r.lower) | (e.centre > r.upper)).any() or (e.length > r.length).any())
        for r, e in zip(rough, exact, strict=True)
    ]


def test_float32_leaves_room_for_its_own_rounding(monkeypatch):
    assert not any(any(escapes_from_float32(seed)) for seed in range(60))
    monkeypatch.setattr(verifier, "_rounding_slack", lambda *parts: 0 * parts[-1])
    assert sum(any(escapes_from_float32(seed)) for seed in range(60)) >= 5


@pytest.mark.parametrize("before", [[], [layer([[1.0, 0, 0]] * 3)]], ids=["first", "later"])
@pytest.mark.parametrize("order", list(permutations([1e17, -1.0, -1e17])))
def test_so_does_float64(order, before):
    """The lead is -0.5, but a sum that loses the -1 makes it 0.5."""
    layers = [*before, layer([order, [0.0] * 3], [0.5, 0.0])]
    assert at_one_input(layers, [1.0] * 3, 0, 1).all()


def test_the_two_passes_give_the_losses_of_float64_on_the_same_draws(monkeypatch):
    draws, passes = [], []
    monkeypatch.setattr(verifier, "WeightNoise", lambda _: draws[-1])
    for seed in range(60):
        layers, entrance = hard_case(seed)
        draws.append(WeightNoise(torch.Generator().manual_seed(seed)))
        exact = verifier._losses(layers, entrance, draws[-1], verifier._FLOAT64)
        assert torch.equal(verified_losses(layers, entrance), exact)
        rough = verifier._losses(layers, entrance, draws[-1], verifier._FLOAT32)
        passes.append([(~rough).sum(), (rough & ~exact).sum(), exact.sum()])
    assert torch.tensor(passes).sum(0).min() > 20  # each way of deciding is common


@pytest.mark.slow
def test_only_near_misses_are_tried_in_float64_and_skipping_more_would_be_safe(monkeypatch):
    generator = torch.Generator().manual_seed(0)
    weights = [torch.randn(60, 60, generator=generator).double() / 6 for _ in range(4)]
    noise = {"bias": torch.zeros(60).double(), "deviation": 1e-3, "reach": 1e-2}
    layers = [NoisyLayer(weight=weight, **noise) for weight in weights]
    x = torch.randn(1000, 60, generator=generator).double()
    entrance = Entrance.of(layers[0], x, injected(layers, x, [0.0] * 4)[0][-1].argmax(1))
    draws, tried, in_float64 = WeightNoise(generator), [], verifier._losses
    exact = in_float64(layers, entrance, draws, verifier._FLOAT64)
    monkeypatch.setattr(verifier, "WeightNoise", lambda _: draws)
    monkeypatch.setattr(verifier, "_losses", lambda *a: tried.append(len(a[1])) or in_float64(*a))
    assert torch.equal(verified_losses(layers, entrance), exact)
    assert 0 < sum(tried) < exact.sum() / 2
    monkeypatch.setattr(verifier, "_DOUBT_GROWTH", 0)
    hasty = verified_losses(layers, entrance)
    assert (hasty >= exact).all() and hasty.sum() > exact.sum()


def test_a_row_of_noise_is_drawn_once():
    noise = WeightNoise(torch.Generator().manual_seed(0))
    first = noise.rows("W", torch.tensor([[2, 0], [1, 3]]), (4, 5))
    again = noise.at(torch.tensor([1])).rows("W", torch.tensor([[3, 0, 1]]), (4, 5))
    assert torch.equal(again[0, [2, 0]], first[1])
    assert len(torch.cat([first.flatten(), again.flatten()]).unique()) == 25


@pytest.mark.usefixtures("cuda")
def test_cuda_gives_the_intervals_of_the_cpu():
    layers, x, labels = random_case(4)
    moved = [replace(each, weight=each.weight.cuda(), bias=each.bias.cuda()) for each in layers]
    *_, here = intervals(layers, Entrance.of(layers[0], x, labels))
    *_, there = intervals(moved, Entrance.of(moved[0], x.cuda(), labels.cuda()))
    torch.testing.assert_close(there.lower.cpu(), here.lower)
