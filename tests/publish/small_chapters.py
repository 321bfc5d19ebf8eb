"""Chapters of a few cells. One without ``BEGIN`` starts in a fraction of the time."""

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

IMPORTS = """
from noisebounds.parameters import Count
from noisebounds.parameters import Depth
from noisebounds.parameters import Profile
from noisebounds.parameters import Seed
"""
PARAMETERS = """
profile: Profile = "laptop"
seed: Seed = 0
m: Count = 10
depths: list[Depth] = [2]
"""
BEGIN = "from noisebounds.lesson import begin\nchapter = begin(globals())"


def write_chapter(path, *cells):
    notebook = new_notebook(
        cells=[
            new_markdown_cell("# A chapter"),
            new_code_cell(IMPORTS),
            new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
            *map(new_code_cell, cells),
        ],
        metadata={"kernelspec": {"name": "myenv", "display_name": "mine", "language": "python"}},
    )
    nbformat.write(notebook, path)
    return path


def list_pages(book, *names):
    entries = "".join(f"- file: {name}\n" for name in names)
    (book / "_toc.yml").write_text(f"format: jb-book\nroot: index\nchapters:\n{entries}")
