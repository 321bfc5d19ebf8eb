"""A layer that a network shares with its prior's centre is free, so one that saw x is a leak."""

from collections.abc import Container

from noisebounds.networks.extraction import same_weights
from noisebounds.networks.relu import ReluNetwork


def vouched_for(
    network: ReluNetwork, centre: ReluNetwork, frozen: bool, *, known: Container[int] = ()
) -> tuple[str, ...]:
    """The assumption that shared layers need, but for those of 0 and those ``known``, from 0.

    Raises:
        ValueError: If there are such layers, and the caller has not said that they are ``frozen``.
    """
    pairs = zip(centre.weights, network.weights, strict=True)
    shared = ", ".join(
        str(layer + 1)
        for layer, (start, trained) in enumerate(pairs)
        if layer not in known and start.any() and same_weights(start, trained.to(start.device))
    )
    if shared and frozen is not True:
        raise ValueError(
            f"init has the model's own weights in layer {shared}. If they were ever fitted to this "
            "sample, the certificate would be false: give the weights from before that. If they "
            "never were, pass frozen=True"
        )
    return (f"the weights of layer {shared} were never fitted to the sample",) if shared else ()
