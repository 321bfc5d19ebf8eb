"""Read and write pages on several cores. Jupyter Book has no option for it."""

import sys
from typing import Any

from joblib import cpu_count
from sphinx.application import Sphinx
from sphinx.util.logging import getLogger


def use_several_cores(app: Sphinx) -> None:
    """Pages that run their own code are left in turn."""
    for name in {"sphinx_multitoc_numbering", "sphinx-mathjax-offline"} & set(app.extensions):
        app.extensions[name].parallel_read_safe = True  # they do not say so, but read no page
    safe = all(e.parallel_read_safe and e.parallel_write_safe for e in app.extensions.values())
    if safe and app.config.nb_execution_mode == "off" and sys.platform == "linux":  # it forks
        app.parallel = min(3 * cpu_count() - 2, 6)  # small shares keep the cores evenly busy
    app.connect("doctree-read", _note_labels, priority=900)
    app.connect("env-check-consistency", _warn_of_duplicates)


def _note_labels(app: Sphinx, _: Any) -> None:
    page, data = app.env.docname, app.env.domaindata
    places = {name: label[0] for name, label in data["std"]["labels"].items()}
    places |= {name: o.docname for name, o in data["py"]["objects"].items() if not o.aliased}
    app.env.metadata[page]["labels"] = [name for name, place in places.items() if place == page]


def _warn_of_duplicates(app: Sphinx, env: Any) -> None:
    """Sphinx itself compares only the labels that one process has read."""
    first: dict[str, str] = {}
    for page, about in sorted(env.metadata.items()):
        for name in about.get("labels", []):
            if first.setdefault(name, page) != page:
                message = f"duplicate label {name}, other instance in {first[name]}"
                getLogger(__name__).warning(message, location=page)
