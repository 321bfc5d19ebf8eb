import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import noisebounds
from noisebounds.caching.entries import read_entry, write_entry
from noisebounds.caching.functions import call_key
from noisebounds.caching.keys import settings_key

EXPERIMENT = """
import pandas as pd
from noisebounds.constant import VALUE

def compute():
    print("computed")
    return pd.DataFrame({"value": [VALUE]})
"""
RUN = """
from noisebounds.experiment import compute
from noisebounds.experiments.cache import cached_table
{meanwhile}
print(cached_table(compute).value[0])
"""


@pytest.fixture
def library(tmp_path, empty_cache):
    package = tmp_path / "noisebounds"
    shutil.copytree(Path(noisebounds.__file__).parent, package)
    (package / "experiment.py").write_text(EXPERIMENT)
    (package / "constant.py").write_text("VALUE = 1")
    return package


def run(library, meanwhile=""):
    command = [sys.executable, "-B", "-c", RUN.format(meanwhile=meanwhile)]
    environment = os.environ | {"PYTHONPATH": str(library.parent)}
    return subprocess.check_output(command, env=environment, text=True).split()


@pytest.mark.slow
def test_an_edit_is_never_hidden_and_an_unrelated_one_costs_nothing(library):
    assert run(library) == ["computed", "1"]
    (library / "plots" / "style.py").write_text("# changed")
    assert run(library) == ["1"]
    (library / "constant.py").write_text('"""Reworded."""\n\nVALUE  =  1  # and laid out anew')
    assert run(library) == ["1"]
    (library / "constant.py").write_text("VALUE = 2")
    assert run(library) == ["computed", "2"]


@pytest.mark.slow
def test_old_code_still_in_memory_does_not_fill_the_new_codes_entry(library):
    run(library, f"open({str(library / 'constant.py')!r}, 'w').write('VALUE = 3')")
    assert run(library) == ["computed", "3"]


def test_a_key_follows_the_contents_of_an_array():
    array = np.arange(6.0).reshape(2, 3)
    assert settings_key(array) == settings_key(np.asfortranarray(array))
    assert len({settings_key(a) for a in (array, array.reshape(3, 2), array + 1e-9)}) == 3


@pytest.mark.parametrize("damage", [lambda b: b[:-1], lambda b: b"", lambda b: b[:-1] + b"3"])
def test_a_damaged_entry_counts_as_absent(damage, tmp_path):
    write_entry(tmp_path / "entry", b"0.12")
    assert read_entry(tmp_path / "entry") == b"0.12"
    (tmp_path / "entry").write_bytes(damage((tmp_path / "entry").read_bytes()))
    assert read_entry(tmp_path / "entry") is None


CELLS = """
from dataclasses import dataclass
from functools import partial
import numpy as np, pandas as pd, torch
import noisebounds as nb
from noisebounds.experiments.cache import cached_table

SIZES, unrelated = np.array([1, 2]), 0
model = torch.nn.Linear(1, 1).requires_grad_(False)
model.weight.fill_(7), model.bias.zero_()

@dataclass
class World:
    flip: float
    def risk(self):
        return self.flip + 0.25

def helper(n, power=2):
    return n**power if n < 9 else helper(n - 1)

def scaled(by):
    return lambda n: by * n

world, triple = World(0.5), scaled(3)

def compute(extra):
    # the experiment
    print("computed")
    rows = [helper(n) + triple(n) + world.risk() + model.weight.item() for n in SIZES]
    return pd.DataFrame({"value": rows, "limit": nb.kl_inverse(0.0, extra)})

table = cached_table(compute, 1.0)
"""


def as_a_notebook(cells):
    names = {"__name__": "__main__"}
    exec(cells, names)
    return names["table"]


@pytest.mark.parametrize(
    ("old", "new", "recomputed"),
    [
        ("# the experiment", '"""A docstring."""', False),
        ("2]), 0", "2]), 1", False),
        ("[1, 2]", "[1, 3]", True),
        ("n**power", "n*power", True),
        ("power=2", "power=3", True),
        ("+ 0.25", "+ 0.125", True),
        ("World(0.5)", "World(0.4)", True),
        ("scaled(3)", "scaled(4)", True),
        ("fill_(7)", "fill_(8)", True),
        ("compute, 1.0", "partial(compute, 2.0)", True),
    ],
)
def test_a_notebooks_function_is_keyed_by_all_that_it_uses(
    old, new, recomputed, empty_cache, capsys
):
    first, second = as_a_notebook(CELLS), as_a_notebook(CELLS.replace(old, new))
    assert capsys.readouterr().out.count("computed") == 1 + recomputed
    assert first.equals(second) != recomputed


def test_a_shared_generator_is_refused_by_name():
    rng = np.random.default_rng(0)
    with pytest.raises(TypeError, match="when rng, a Generator, has changed"):
        call_key(lambda: rng.random(), (), {})
