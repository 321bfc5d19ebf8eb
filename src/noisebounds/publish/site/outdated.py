"""Which pages Sphinx must read and write again. It cannot see what they take from the library.

Only ``noisebounds build`` keeps pages, and only while the library is the same: see ``staging.py``.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from uuid import uuid4

from sphinx.application import Sphinx

from noisebounds.caching.keys import settings_key

_LINKED_FILE = re.compile(r'"(?:\.\./)*((?:_downloads|_images|tables)/[^"]+)"')
_INCLUDES = re.compile(r"include(\}|::)")  # the included file may be another page


class Outdated:
    """One build's account of the pages. ``text_of`` changes when a page must be read again."""

    def __init__(self, app: Sphinx, text_of: Callable[[Sphinx, str], str]) -> None:
        self.written: set[str] = set()
        self._text_of, self._site = text_of, Path(app.outdir)
        self._linked_before = self._linked_files() if app.config.noisebounds_reuse else set()
        app.connect("env-get-outdated", self._to_read)
        app.connect("env-before-read-docs", _forget)
        app.connect("env-updated", self._to_write)
        app.connect("doctree-resolved", lambda app, page, name: self.written.add(name))

    def keys(self) -> dict[str, str]:
        """For each page, a key that changes with its words and its links."""
        return {name: key + self._outline for name, key in self._pages.items()}

    def remove_unlinked_files(self) -> None:
        """Of downloads and figures that are gone, and of figures that look different now."""
        for name in self._linked_before - self._linked_files():
            (self._site / name).unlink(missing_ok=True)

    def _to_read(self, app: Sphinx, env: Any, *_: Any) -> list[str]:
        self._pages = {name: self._key(app, name) for name in env.found_docs}
        before, env.noisebounds_pages = getattr(env, "noisebounds_pages", {}), self._pages
        return [name for name, key in self._pages.items() if key != before.get(name)]

    def _key(self, app: Sphinx, name: str) -> str:
        if not app.config.noisebounds_reuse or _INCLUDES.search(text := self._text_of(app, name)):
            return uuid4().hex
        return settings_key(text)

    def _to_write(self, app: Sphinx, env: Any) -> set[str]:
        """Every page, if anything has changed that a menu shows or a link may point to."""
        labels = env.get_domain("std").data
        parts = [
            {name: title.children for name, title in env.titles.items()},
            {name: about.get("myst_slugs") for name, about in env.metadata.items()},
            labels["labels"],
            labels["anonlabels"],
            env.domaindata["math"]["objects"],
            sorted(entry for domain in env.domains.values() for entry in domain.get_objects()),
        ]
        self._outline = settings_key(_plain(parts))
        before, env.noisebounds_outline = getattr(env, "noisebounds_outline", ""), self._outline
        return set() if self._outline == before else env.found_docs

    def _linked_files(self) -> set[str]:
        pages = (page.read_text("utf-8", "replace") for page in self._site.rglob("*.html"))
        return {unquote(name) for page in pages for name in _LINKED_FILE.findall(page)}


def _forget(app: Sphinx, env: Any, names: list[str]) -> None:
    """All at once, or a label that has moved to an earlier page would pass for a duplicate."""
    for name in names:
        app.emit("env-purge-doc", env, name)
        env.clear_doc(name)


def _plain(value: Any) -> Any:
    """Sphinx's own titles are translated only when they are shown."""
    if isinstance(value, dict):
        return {str(key): _plain(part) for key, part in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else str(value)
