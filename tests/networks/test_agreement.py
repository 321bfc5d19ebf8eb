"""If torch changes what its private interfaces mean, the result is a refusal or a right answer."""

import numpy as np
import pytest
import torch
from torch import nn

from noisebounds.networks import tracing
from noisebounds.networks.extraction import as_relu_network

X = np.random.default_rng(0).normal(size=(40, 5))


@pytest.mark.parametrize("head", [nn.Identity(), nn.LogSoftmax(1), nn.Sigmoid()])
@pytest.mark.parametrize("operation", ["relu", "native_batch_norm"])
def test_a_misread_operation_is_noticed(operation, head, monkeypatch):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        last = nn.Linear(20, 1 if isinstance(head, nn.Sigmoid) else 4)
        model = nn.Sequential(nn.Linear(5, 20), nn.BatchNorm1d(20), nn.ReLU(), last, head)
        model[1].running_mean.normal_()
    assert as_relu_network(model, X).widths[1] == 20
    skipped = {
        "relu": lambda op, probe: probe,
        "native_batch_norm": lambda op, probe, *_: (probe, torch.empty(0), torch.empty(0)),
    }
    monkeypatch.setitem(tracing._RULES, operation, skipped[operation])
    with pytest.raises(ValueError, match="other outputs than the model does"):
        as_relu_network(model, X)
