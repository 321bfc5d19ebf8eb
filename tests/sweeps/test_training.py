import numpy as np
import pytest
import torch

from noisebounds.networks.relu import initial_weights, margins, sequential
from noisebounds.sweeps.training import Recipe, Trainee, epoch_order, train

RECIPES = [
    {"optimiser": "sgd", "rate": 0.3},
    {"optimiser": "sgd", "rate": 0.1, "loss": "softmax", "shuffle_seed": 0},
    {"optimiser": "sgd", "rate": 0.3, "weight_decay": 0.01},
    {"optimiser": "adam", "rate": 0.003},
    {"optimiser": "adam", "rate": 0.003, "loss": "softmax", "weight_decay": 0.01},
]


def problem(m=150, seed=0, device="cpu"):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(m, 9))
    x[:, 4 : 5 + seed] = 0  # features that are never on
    return torch.tensor(x).to(device), torch.tensor(x[:, :3].argmax(axis=1)).to(device)


def newcomers(depths):
    return [
        Trainee([w.double() for w in initial_weights([9, *[12] * (depth - 1), 3], seed=seed)])
        for seed, depth in enumerate(depths)
    ]


def by_torch_optim(weights, x, y, recipe):
    model = sequential(weights)
    kind = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}[recipe.optimiser]
    optimiser = kind(model.parameters(), lr=recipe.rate, weight_decay=recipe.weight_decay)
    loss = {"sigmoid": torch.nn.BCEWithLogitsLoss, "softmax": torch.nn.CrossEntropyLoss}
    loss = loss[recipe.loss]()
    for epoch in range(recipe.epochs):
        for rows in epoch_order(len(x), recipe, epoch).split(recipe.batch):
            optimiser.zero_grad()
            loss(model(x[rows]), torch.eye(3, dtype=x.dtype)[y[rows]]).backward()
            optimiser.step()
        if (margins(model(x), y) > recipe.margin).double().mean() >= recipe.share:
            break
    return [weight.detach() for weight in model.parameters()], epoch + 1


@pytest.mark.slow
@pytest.mark.parametrize("options", RECIPES)
def test_steps_and_stopping_epochs_equal_torch_optims(options, device):
    seeds, samples = [0, 1, 2, 0, 0], [problem(600, seed, device) for seed in range(3)]
    recipe, depths = Recipe(epochs=14, margin=0.3, share=0.6, **options), [3, 2, 6, 3, 4]
    trainees = newcomers(depths)
    train(trainees, [samples[seed] for seed in seeds], recipe)
    for trainee, fresh, seed in zip(trainees, newcomers(depths), seeds, strict=True):
        weights, epochs = by_torch_optim(fresh.weights, *problem(600, seed), recipe)
        assert trainee.epoch == epochs
        torch.testing.assert_close(trainee.weights, weights, rtol=1e-5, atol=1e-6)
    assert len({trainee.epoch for trainee in trainees}) > 1
    assert "reached" in {trainee.status for trainee in trainees}


@pytest.mark.parametrize("factor", [1e200, 0.0])
def test_a_network_that_diverges_leaves_the_others_untouched(factor, device):
    sample = problem(device=device)
    together, alone = newcomers([3, 4, 5]), newcomers([3, 4, 5])[::2]
    together[1].weights = [factor * weight for weight in together[1].weights]
    train(together, [sample] * 3, Recipe(epochs=4))
    train(alone, [sample] * 2, Recipe(epochs=4))
    assert [trainee.status for trainee in together] == ["capped", "diverged", "capped"]
    torch.testing.assert_close([t.weights for t in together[::2]], [t.weights for t in alone])


@pytest.mark.parametrize("options", RECIPES)
def test_training_in_slices_from_unequal_epochs_changes_nothing(options):
    samples = [problem(), problem(seed=1)]
    recipe, whole, sliced = Recipe(epochs=5, **options), newcomers([3, 4]), newcomers([3, 4])
    train(whole, samples, recipe)
    for _ in range(2):
        train(sliced[:1], samples[:1], recipe, seconds=0)
    assert [trainee.epoch for trainee in sliced] == [2, 0]
    train(sliced, samples, recipe)
    torch.testing.assert_close([t.weights for t in sliced], [t.weights for t in whole])
