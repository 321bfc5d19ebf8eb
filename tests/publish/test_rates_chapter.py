"""Chapter 24's computations and constants, against sums over every classifier."""

import ast
import re
from itertools import combinations, product

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import logsumexp, rel_entr, softmax

from noisebounds.publish.cells import read_notebook, tags
from noisebounds.publish.sources import find_book
from noisebounds.theory.finite import gibbs_posterior, log_partition

CELLS = read_notebook(find_book() / "notebooks" / "24_rates.ipynb").cells


@pytest.fixture(scope="module")
def chapter():
    """The chapter's functions, without its experiments."""
    names = {"BEST": 0.4, "flip": 0.1, "noise": 0.2}
    for cell in CELLS:
        if "imports" in tags(cell):
            exec(cell.source, names)
        elif cell.cell_type == "code":
            body = ast.parse(cell.source).body
            exec(ast.unparse([node for node in body if isinstance(node, ast.FunctionDef)]), names)
    return names


def all_tables(entries, change):
    tables = np.array(list(product([0, 1], repeat=entries)))
    changes = np.abs(np.diff(tables)).sum(axis=1)
    return tables, changes, change**changes * (1 - change) ** (entries - 1 - changes) / 2


@pytest.mark.parametrize(("entries", "size"), [(1, 4), (2, 5), (3, 4)])
def test_the_rademacher_complexity_of_tables(chapter, entries, size):
    tables, _, _ = all_tables(entries, 0.5)
    signs, labels = np.array(list(product([-1, 1], repeat=size))), np.arange(size) % 2
    suprema = [
        ((tables[:, inputs] != labels) @ signs.T).max(axis=0)
        for inputs in product(range(entries), repeat=size)
    ]
    assert chapter["rademacher"](entries, size) == pytest.approx(np.mean(suprema) / size)


@pytest.mark.parametrize("change", [0.5, 1 / 7, 1e-4])
def test_the_gibbs_posterior_on_tables(chapter, change):
    ones, zeros = np.random.default_rng(0).integers(6, size=(2, 3, 7))
    tables, _, prior = all_tables(7, change)
    chances = chapter["posterior_ones"](ones, zeros, change, 0.7)
    for one, zero, chance in zip(ones, zeros, chances, strict=True):
        m = int(np.sum(one + zero))
        risks = (tables @ zero + (1 - tables) @ one) / m
        assert chance == pytest.approx(gibbs_posterior(prior, risks, m, 0.7) @ tables)
        least = chapter["least_free_energy"](one, zero, change, 0.7)
        assert least == pytest.approx(-log_partition(prior, risks, m, 0.7))


@pytest.mark.parametrize("entries", [2, 5, 12])
def test_the_price_of_a_table_under_the_sparse_prior(entries):
    _, changes, prior = all_tables(entries, 1 / entries)
    assert prior.sum() == pytest.approx(1)
    assert np.all(-np.log(prior) <= changes * np.log(entries) + np.log(2 * np.e))


@pytest.mark.parametrize("world", ["label_noise", "input_noise"])
@pytest.mark.parametrize("threshold", [0.0, 0.39, 0.7])
def test_the_excess_risk_of_a_threshold(chapter, world, threshold):
    expected, _ = quad(lambda x: 2 * chapter[world](x) - 1, 0.4, threshold)
    assert chapter[f"{world}_excess"](threshold) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("world", "thin", "tolerance"),
    [("label_noise", False, 1e-3), ("input_noise", False, 0.03), ("label_noise", True, 0.03)],
)
def test_the_gibbs_posterior_on_thresholds(chapter, world, thin, tolerance):
    chapter["rng"], same, m = np.random.default_rng(0), np.random.default_rng(0), 200
    sample = chapter["draw_line"](chapter[world], m)
    x = np.sort(same.random(m))
    labels = same.random(m) < chapter[world](x)
    grid = (np.arange(100_000) + 0.5) / 100_000
    risks = np.mean((x > grid[:, None]) != labels, axis=1)
    log_prior, excess = chapter["thin_prior"] if thin else np.zeros_like, chapter[f"{world}_excess"]
    prior = np.exp(log_prior(grid))
    expected = gibbs_posterior(prior / prior.sum(), risks, m, 0.4) @ excess(grid)
    found = chapter["gibbs_excess"](*sample, 0.4, excess, log_prior)
    assert found == pytest.approx(expected, rel=tolerance)


def constants(statement, pattern):
    """The numbers that a statement prints."""
    (cell,) = [cell for cell in CELLS if statement in cell.metadata.get("covers", [])]
    return map(float, re.search(pattern, cell.source).groups())


def test_the_exponential_moments_of_the_excess_loss():
    rng = np.random.default_rng(0)
    values = np.vstack([rng.uniform(-1, 1, (2000, 3)), np.tile([-1, 0, 1], (2000, 1))])
    chances = rng.dirichlet(np.full(3, 0.5), len(values))
    mean = np.sum(chances * values, axis=1)
    values, mean = values * np.sign(mean)[:, None], np.abs(mean)
    bernstein = np.maximum(1, np.sum(chances * values**2, axis=1) / mean)

    def largest_log_moment(strength):
        gaps = np.array([mean[:, None] / 2 - values, values - 1.5 * mean[:, None]])
        return logsumexp(strength[:, None] * gaps, b=chances, axis=2).max(axis=1)

    (factor,) = constants("Fast rate", r"\\lambda \\le 1/\((\d+)C\)")
    assert np.all(largest_log_moment(1 / (factor * bernstein)) <= 1e-15)
    assert np.all(largest_log_moment(1.1 / bernstein) > 0)


@pytest.mark.slow
@pytest.mark.parametrize("classifiers", [1, 2, 5])
def test_the_constants_of_the_oracle_inequalities(classifiers):
    """Each proof holds on every sample, with its two log moments' mean in place of ln(2/δ).

    A prior on one classifier makes each step an equality, so a change of a constant shows.
    """
    rng = np.random.default_rng(0)
    quarter, twice = constants("Oracle inequality", r"\\frac\\lambda(\d) \+ \\frac\{(\d+)\\, b")
    fast = list(constants("Fast rate", r"\\le (\d+)\\, \\mathcal E\(Q\) \+ \\frac\{(\d+)"))
    tilt, *local = constants("Localised fast rate", r"(?s)E\(h\)/(\d+).*\\le (\d+).*\\frac\{(\d+)")
    for _ in range(500):
        prior, true = rng.dirichlet(np.ones(classifiers)), rng.random(classifiers)
        seen = true * rng.uniform(0, 2, classifiers)
        strength, m = rng.uniform(0.01, 0.5), rng.integers(1, 200)
        scale = strength * m

        def moments(prior, *exponents, scale=scale):
            return logsumexp(scale * np.array(exponents), b=prior, axis=1).mean()

        learner, oracle = (softmax(np.log(prior) - scale * risks) for risks in (seen, true))
        localised, nats = (
            softmax(np.log(prior) - scale * true / tilt),
            rel_entr(oracle, prior).sum(),
        )
        hoeffding = true - seen - strength / 8, seen - true - strength / 8
        bernstein = true / 2 - seen, seen - 1.5 * true
        limits = [
            oracle @ true
            + strength / quarter
            + twice * (nats + moments(prior, *hoeffding)) / scale,
            np.dot(fast, [oracle @ true, (nats + moments(prior, *bernstein)) / scale]),
            np.dot(local, [localised @ true, moments(localised, *bernstein) / scale]),
        ]
        assert learner @ true <= min(limits) + 1e-12
        if classifiers == 1:
            assert limits == pytest.approx([true[0]] * 3)


@pytest.mark.parametrize("patterns", [2, 3, 7, 20, 64])
def test_the_steps_of_the_vc_bound(patterns):
    m, rng = 6, np.random.default_rng(0)
    cube, _, _ = all_tables(m, 0.5)
    sets = [list(chosen) for size in range(m + 1) for chosen in combinations(range(m), size)]
    for _ in range(10):
        family = rng.permutation(cube)[:patterns]
        sizes = [len(s) for s in sets if len(set(map(tuple, family[:, s]))) == 2 ** len(s)]
        assert patterns <= len(sizes) <= (np.e * m / max(sizes)) ** max(sizes)
        complexity = (family @ (2 * cube - 1).T).max(axis=0).mean() / m
        assert complexity <= np.sqrt(np.log(patterns) / (2 * m))
