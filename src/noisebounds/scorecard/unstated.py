"""What NK leave unstated about their experiments, and what this book chose."""

from noisebounds.experiments.profiles import sweep_settings


def _setting(sweep: str, name: str) -> str:
    value = sweep_settings(sweep, "paper", {})[name]
    return ", ".join(map(str, value)) if isinstance(value, list) else f"{value:,}"


UNSTATED: tuple[tuple[str, str], ...] = (
    (
        "The initialisation",
        r"Independent $\mathcal N(0, 1/H)$ entries in every layer, the first included. This gives "
        "the spectral norms near 2 that the paper describes.",
    ),
    (
        "The scale of the pixels",
        r"$[0, 1]$, not centred. This gives the paper's $\lVert x \rVert \approx 10$.",
    ),
    ("Biases", "None, as in the paper's formula for the network."),
    ("Momentum and weight decay", "None. Adam has PyTorch's default decay rates."),
    (
        "What to do if 99% of the points never reach margin 10",
        f"Stop after {_setting('depth', 'epochs')} epochs. The run is kept, with the share that it "
        f"reached. The series up to width 1,280 stop after {_setting('wide', 'epochs')}, and the "
        "smaller profiles stop early too.",
    ),
    (
        "What to do if training diverges, or ends with over 5% of errors",
        "The run is counted and reported. It enters no curve and no verdict, and no other "
        "seed takes its place.",
    ),
    (
        "The depths and widths (we read the paper's text, without its plots)",
        f"Depths {_setting('depth', 'depths')} in Figures 1 and 2a, and "
        f"{_setting('wide_long', 'depths')} in Figure 4. Widths "
        f"{_setting('width8_long', 'widths')} in Figures 5 and 6.",
    ),
    (
        "The number of repeats, except in Figure 2b",
        f"{_setting('depth', 'seeds')} seeds; "
        f"{_setting('wide_long', 'seeds')} for the longer runs of Figure 4.",
    ),
    (
        "What differs between repeats",
        "The initialisation only. All the networks of a sweep share one training subset and one "
        "order of batches, so the spread over seeds leaves out those two sources of variation.",
    ),
    (
        "Figure 2b's width, batch size and longest run",
        f"$H = {_setting('deep', 'width')}$ and batches of 64, as in Figure 2a, and at most "
        f"{_setting('deep', 'epochs')} epochs.",
    ),
    (
        r"Figure 2b's $\gamma_{\text{class}}$",
        "10, as everywhere else, although these runs stop on accuracy and not on margin. The "
        "figure's verdict depends on this choice.",
    ),
    (
        r"Which points the 5% form of $B_{\text{preact}}$ ignores",
        "The 5% that are worst over all layers together. Ignoring 5% in each layer would drop "
        "more points.",
    ),
    (
        r"Whether $\lVert A \rVert_{2,1}$ sums over rows or columns",
        "Over rows, one for each unit that the matrix feeds.",
    ),
    (
        "How the growth rates were fitted",
        "By least squares on the logarithms, over all depths, once for each seed.",
    ),
    (
        "The precision of the arithmetic",
        "Training in float32, and measurement in float64. So the paper's remark that "
        r"$B_{\text{preact}}$ can be lost to rounding is not scored.",
    ),
    (
        'The meaning of "orders of magnitude", "nowhere near" and "mildly"',
        'At least a factor 100; at least a factor 10, as for "significantly" and "considerable"; '
        "and more slowly than $1/\\sqrt H$.",
    ),
)
