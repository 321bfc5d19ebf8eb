"""The sweeps behind NK's figures, and their sizes under each profile."""

from dataclasses import dataclass, field, replace
from typing import Any

from noisebounds.parameters import (
    Count,
    DataSource,
    Depth,
    Positive,
    Profile,
    SampleSize,
    Seed,
    convert,
    convert_all,
    require_known,
)

KINDS = {
    "depth": Depth,
    "depths": list[Depth],
    "width": Count,
    "widths": list[Count],
    "seeds": Count,
    "seed": Seed,
    "m": SampleSize,
    "epochs": Count,
    "rate": Positive,
    "spectral": bool,
    "data": DataSource,
}
PROFILE_DATA = {"quick": "embedded", "laptop": "embedded", "paper": "mnist"}
_POINTS = {"quick": 512, "laptop": 1024, "paper": 4096}


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """``laptop`` holds every setting of its own; ``quick`` and ``paper`` hold their changes."""

    figures: str
    laptop: dict[str, Any]
    quick: dict[str, Any]
    paper: dict[str, Any]
    recipe: dict[str, Any] = field(default_factory=dict)
    by_layer: bool = False


def _against_width(
    figure: str, depth: int, widths: list[int], epochs: int, quick: dict[str, Any]
) -> Sweep:
    return Sweep(
        figures=figure,
        laptop={"depth": depth, "widths": widths, "seeds": 1, "epochs": epochs},
        quick=quick,
        paper={"widths": [40, 80, 160, 320, 640, 1280], "seeds": 3, "epochs": 100},
    )


SWEEPS = {
    "depth": Sweep(
        figures="1, 2a",
        laptop={
            "depths": [*range(3, 11)],
            "width": 40,
            "seeds": 3,
            "m": 4096,
            "epochs": 600,
            "spectral": True,
        },
        quick={"depths": [3, 5, 7, 9], "seeds": 2, "epochs": 150},
        paper={"epochs": 4000},
    ),
    "deep": Sweep(
        figures="2b",
        laptop={
            "depth": 28,
            "width": 40,
            "seeds": 2,
            "epochs": 300,
            "spectral": True,
            "rate": 3e-4,
        },
        quick={},
        paper={"seeds": 12, "epochs": 4000, "rate": 1e-5},
        recipe={"optimiser": "adam", "margin": 0.0, "share": 0.95},
    ),
    "propagation": Sweep(
        figures="3",
        laptop={"depth": 11, "width": 80, "seeds": 1, "epochs": 100},
        quick={},
        paper={"width": 1280, "seeds": 3},
        by_layer=True,
    ),
    "wide": Sweep(
        figures="4",
        laptop={"depths": [3, 5, 8, 11], "width": 80, "seeds": 1, "epochs": 100, "spectral": True},
        quick={},
        paper={"depths": [*range(3, 12)], "width": 1280, "seeds": 3},
    ),
    "width8": _against_width("5", 8, [40, 80, 160], 100, quick={"widths": [20, 40, 80]}),
    "width14": _against_width("6", 14, [40, 80], 150, quick={"epochs": 300}),
}


def _trained_long(name: str, rate: float = 0.1, **sizes: Any) -> Sweep:
    """The same figure, trained at paper scale to NK's stopping rule, at widths that a CPU can."""
    short = SWEEPS[name]
    paper = short.paper | sizes | {"epochs": 4000}
    return replace(short, laptop=short.laptop | {"rate": rate}, paper=paper)


_TO_320 = [40, 80, 160, 320]
SWEEPS |= {
    "propagation_long": _trained_long("propagation", width=320),
    "wide_long": _trained_long("wide", width=320, seeds=1),
    "width8_long": _trained_long("width8", widths=_TO_320),
    "width14_long": _trained_long("width14", widths=_TO_320),
    "width14_halved": _trained_long("width14", rate=0.05, widths=_TO_320),
}


def sweep_settings(name: str, profile: str, changes: dict[str, Any]) -> dict[str, Any]:
    """The profile's settings with these changes, checked. A change to None changes nothing."""
    require_known("sweep", name, list(SWEEPS))
    profile, sweep = convert("profile", profile, Profile), SWEEPS[name]
    common = {"m": _POINTS[profile], "data": PROFILE_DATA[profile]}
    settings = {"seed": 0, **common, "rate": 0.1, "spectral": False} | sweep.laptop
    settings |= common | getattr(sweep, profile)
    given = convert_all(changes, {key: KINDS[key] | None for key in settings})
    return settings | {key: value for key, value in given.items() if value is not None}
