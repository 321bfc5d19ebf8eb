"""Chapter 26 keeps its code and its bound in its own cells, so they are tested from there."""

import ast
import itertools
from types import SimpleNamespace

import mpmath
import numpy as np
import pytest

from noisebounds.publish.cells import read_notebook, tags
from noisebounds.publish.sources import find_book
from noisebounds.theory.catoni import catoni_bound

NOTEBOOK = read_notebook(find_book() / "notebooks" / "26_language_models.ipynb")
CELLS = [cell for cell in NOTEBOOK.cells if cell.cell_type == "code"]
SIZES = (3, 5, 2, 4)  # reach, letters, embedding, width
ALPHABET = np.array([101, 32, 0, 127, 10])


@pytest.fixture(scope="module")
def chapter():
    """The chapter's functions, without its experiments."""
    names = {"V": 128, "strengths": np.array([0.5, 2.0]), "share": 0.01}
    for cell in CELLS:
        for node in ast.parse(cell.source).body:
            if isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef):
                exec(ast.unparse(node), names)
    return SimpleNamespace(**names)


@pytest.fixture
def weights(chapter):
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape) for shape in chapter.shapes(*SIZES)]


def test_the_numbers_code_is_prefix_free_and_reads_back(chapter):
    words = sorted(chapter.write([number]) for number in range(300))
    assert not any(b.startswith(a) for a, b in itertools.pairwise(words))
    stream = iter(chapter.write(range(300)))
    assert [chapter.read(stream) for _ in range(300)] == list(range(300))


def test_the_decoder_finds_the_end_of_a_string_by_itself(chapter, weights):
    code = chapter.encode(weights, ALPHABET, 4, 3)
    stream = iter(code + "0110")
    chapter.decode(stream)
    assert "".join(stream) == "0110"
    with pytest.raises((StopIteration, RuntimeError)):
        chapter.decode(code[:-1])


def test_the_certificate_is_that_of_the_rounded_network_on_earlier_characters(chapter, weights):
    text = np.random.default_rng(1).choice([*ALPHABET, 65, 66], size=3000)
    table, first, second = (np.round(4 * w) / 4 for w in weights)
    place = {character: index for index, character in enumerate(ALPHABET)}
    past, losses = [0, 0, 0], []
    for character in text:
        inputs = np.concatenate([table[place.get(c, 5)] for c in past[-3:]])
        scores = np.exp(np.append(np.maximum(np.append(inputs, 1) @ first, 0), 1) @ second)
        chance = scores[place[character]] / scores.sum() if character in place else 0
        losses.append(-np.log2(7 / 8 * chance + 1 / 1024))
        past.append(character)
    code = chapter.encode(weights, ALPHABET, 4, 3)
    found = chapter.certify(code, text, *chapter.contexts_of(text))
    fit, budget = np.mean(losses), (len(code) * mpmath.log(2) + mpmath.log(100)) / len(text)
    limit = min(10 * mpmath.expm1(-s * fit / 10 - budget) / mpmath.expm1(-s) for s in (0.5, 2))
    assert found["training loss"] == pytest.approx(fit)
    assert limit <= found["certificate"] == pytest.approx(float(limit))
    assert limit < found["ceiling"] == 10


def test_the_gradients_match_finite_differences(chapter, weights):
    rng = np.random.default_rng(2)
    slots, targets = rng.integers(6, size=(20, 3)), rng.integers(5, size=20)

    def loss():
        return -np.log(chapter.forward(weights, slots)[2][np.arange(20), targets]).mean()

    for w, slope in zip(weights, chapter.gradients(weights, slots, targets), strict=True):
        for index in np.ndindex(w.shape):
            before = loss()
            w[index] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(slope[index], abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("stickiness", [0, 0.3, 0.7, -0.6])
def test_the_theorem_covers_when_every_run_of_a_chain_is_counted(chapter, stickiness):
    losses = np.array(list(itertools.product([0, 1], repeat=14))).T
    means = 0.5 + stickiness * (np.vstack([np.full(2**14, 0.5), losses[:-1]]) - 0.5)
    chances = np.where(losses, means, 1 - means).prod(axis=0)
    limits = chapter.watched_limits(losses, 2.0, 0.1)
    conditional = means.cumsum(axis=0) / np.arange(1, 15)[:, None]
    false = chances[(limits < conditional).any(axis=0)].sum()
    assert false <= 0.1
    assert stickiness or false > 0.05  # independent examples leave little room
    assert (chances[(limits < 0.5).any(axis=0)].sum() > 0.1) == (stickiness > 0)
    library = catoni_bound(losses.mean(axis=0), 0, 14, inverse_temperature=2.0, delta=0.1)
    assert np.minimum(limits[-1], 1) == pytest.approx(library)


@pytest.mark.slow
@pytest.mark.parametrize("shuffle", [False, True])
def test_the_network_beats_the_unigram_only_on_ordered_text_and_the_controls_fail(shuffle):
    names = {}
    for cell in CELLS:
        if "figure" not in tags(cell):
            exec(cell.source, names)
        if "parameters" in tags(cell):
            names |= {"profile": "quick", "shuffle": shuffle}
    assert names["beats_unigram"] != shuffle
    paid_for = len(names["strengths"]) * names["designs"]
    assert names["share"] * paid_for == pytest.approx(names["delta"])
    assert not names["within_chance"](names["control"].max(), names["trials"], names["delta"])
    assert names["control_held"] < 3
