"""The default build from an empty cache, against the same at an earlier commit; and its rebuilds.

python benchmarks/first_build.py 8f3c860
"""

import argparse
import io
import os
import re
import subprocess
import sys
import tarfile
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import pandas as pd
from joblib import cpu_count

from noisebounds.sweeps.machine import machine

ROOT = Path(__file__).parents[1]
WHOLE = "the whole build"


@contextmanager
def checkout(commit):
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    with TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        # The commit's own entry points must come before those that are installed.
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
        subprocess.run([*install, f"{folder}/.metadata", folder], check=True)
        yield Path(folder)


def build(folder, *options):
    """The seconds of the whole build and of each chapter that ran, in this environment."""
    own = {
        "PYTHONPATH": f"{folder}/src:{folder}/.metadata",
        "NOISEBOUNDS_CACHE": f"{folder}/.cache",
    }
    command, start = [sys.executable, "-m", "noisebounds", "build", *options], time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=os.environ | own, capture_output=True, text=True)
    whole = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr)
    chapters = sorted(re.findall(r"(\w+) ran in (\d+) s", done.stderr))
    return {WHOLE: round(whole)} | {name: int(taken) for name, taken in chapters}


def after_edit(folder, chapter, tag, addition):
    """The seconds of a rebuild, once the chapter's first cell with that tag has grown."""
    notebook = nbformat.read(path := folder / "notebooks" / f"{chapter}.ipynb", 4)
    next(c for c in notebook.cells if tag in c.metadata.get("tags", ())).source += addition
    nbformat.write(notebook, path)
    times = build(folder)
    assert (chapter in times) == (tag == "imports"), times
    return times[WHOLE]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", help="the commit to compare HEAD with")
    commit = parser.parse_args().commit
    with checkout(commit) as folder:
        before = build(folder)
    with checkout("HEAD") as folder:
        now = build(folder)
        chapters = list(now)[1:]
        rebuilt = {name: after_edit(folder, name, "imports", "\npass") for name in chapters}
        rebuilt["prose"] = after_edit(folder, max(chapters, key=now.get), "slide", " Indeed.")
        rebuilt["live"] = build(folder, "--live")[WHOLE]
    table = pd.DataFrame({"now": now, "before": before, "rebuilt": rebuilt}, dtype="Int64")
    print(table)
    about = machine() | {"cores": cpu_count(), "commit": commit}
    table.rename_axis("part").assign(**about).to_csv(ROOT / "book" / "first_build.csv")
