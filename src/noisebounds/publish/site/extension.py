"""The book's Sphinx extension. Plain ``jupyter-book build`` uses it too, so both make one site."""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
import vl_convert
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.config import Config

from noisebounds.folders import folder_variables
from noisebounds.proofs.prover.verdicts import Verdict
from noisebounds.publish import citations
from noisebounds.publish.cells import anchor
from noisebounds.publish.products import foreign_files, write_manifest
from noisebounds.publish.site import catalogue, reference, results_pages, scorecard_page
from noisebounds.publish.site.boxes import dress
from noisebounds.publish.site.cores import use_several_cores
from noisebounds.publish.site.derived import write_derived, write_download
from noisebounds.publish.site.figures import number_figures
from noisebounds.publish.site.forms import calculator_page, mark_places
from noisebounds.publish.site.front import IdeaPicture
from noisebounds.publish.site.glossary import glossary_terms, link_first_uses
from noisebounds.publish.site.launch import button_options
from noisebounds.publish.site.outdated import Outdated
from noisebounds.publish.site.routes import add_routes

# A page asks for a generated part with a line such as: <!-- generated: errata -->
_MARKER = re.compile(r"(?m)^<!-- generated: (.+) -->$")
_FROM_PAGES: dict[str, Callable[[Path], str]] = {
    "two papers": citations.papers_page,
    "references": citations.references_page,
    "errata": catalogue.errata_page,
    "index": catalogue.index_page,
    "chapters": catalogue.chapters_page,
}
# A part that reads a page must be known to `_text_of`, or a rebuild would keep an old copy of it.
_GENERATED: dict[str, Callable[[Path], str]] = {
    **_FROM_PAGES,
    **reference.IMPORTS_PAGES,
    "idea": lambda _: "```{idea-picture}\n```",
    "calculator": calculator_page,
    "certificates": results_pages.certificates_page,
    "sweeps": results_pages.sweeps_page,
    "answer": scorecard_page.answer_page,
    "claims picture": lambda _: "```{claims-picture}\n```",
    "misses": scorecard_page.misses_page,
    "main claims": scorecard_page.main_claims_page,
    "scorecard": scorecard_page.claims_page,
    "unstated": scorecard_page.unstated_page,
    "stored runs": scorecard_page.stored_runs_page,
    "first build": results_pages.first_build_page,
    "benchmarks": results_pages.benchmarks_page,
}

_FOR_NEWCOMERS = ("book/intro", "book/primer")  # their terms are linked, as a chapter's are

# A page gets a script if its own HTML has this mark.
_SLIDER = 'class="slider-figure"'
_SCRIPTS = {
    _SLIDER: ["vega.js", "sliders.js"],
    'class="idea-figure"': ["idea.js"],
    "<section": ["fitting.js", "landing.js"],
}


def setup(app: Sphinx) -> dict[str, Any]:
    foreign = foreign_files(Path(app.outdir))
    os.environ.update(folder_variables())  # plain jupyter-book starts each kernel in notebooks/

    def finish(app: Sphinx, error: Exception | None) -> None:
        if app.builder.format == "html":
            if not error:
                _add_to_site(app, outdated)
            write_manifest(Path(app.outdir), leaving_out=foreign)

    app.add_config_value("noisebounds_reuse", False, "")
    outdated = Outdated(app, _text_of)
    app.add_directive("idea-picture", IdeaPicture)
    app.add_directive("claims-picture", scorecard_page.ClaimsPicture)
    app.connect("config-inited", _add_buttons)
    app.connect("builder-inited", use_several_cores)
    app.connect("source-read", _prepare_source)
    app.connect("autodoc-process-docstring", reference.before_napoleon, priority=400)
    app.connect("autodoc-process-docstring", reference.after_napoleon, priority=600)
    app.connect("doctree-read", _mark_verdicts)
    app.connect("doctree-read", citations.link_citations)
    app.connect("doctree-read", _link_terms)
    app.connect("doctree-read", _divide_print_into_parts)
    app.connect("doctree-resolved", _give_addresses)
    app.connect("html-page-context", _add_scripts)
    app.connect("html-page-context", reference.forward_anchors)
    app.connect("html-page-context", add_routes)
    app.connect("html-page-context", _name_menu_toggles, priority=900)
    app.connect("build-finished", finish, priority=900)
    return {"parallel_read_safe": True, "parallel_write_safe": True}


def _add_to_site(app: Sphinx, outdated: Outdated) -> None:
    site = Path(app.outdir)
    vega, pages = site / "_static" / "vega.js", (site / f"{name}.html" for name in outdated.written)
    is_kept = app.config.noisebounds_reuse and vega.exists()
    if not is_kept and any(_SLIDER.encode() in page.read_bytes() for page in pages):
        bundle = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
        # In a function, so that its names stay its own.
        vega.write_text(f"(() => {{{bundle}\n}})();", encoding="utf-8")
    sources = {name: Path(app.env.doc2path(name)) for name in app.env.found_docs}
    for name in outdated.written:
        if _is_chapter(app, name):
            write_download(site, name, sources[name])
    write_derived(site, sources, outdated.keys(), Path(app.doctreedir, "derived.json"))
    outdated.remove_unlinked_files()


def _add_buttons(app: Sphinx, config: Config) -> None:
    config.html_theme_options.update(button_options())


def _text_of(app: Sphinx, name: str) -> str:
    """A page's own text, and all that it takes from other pages."""
    text = Path(app.env.doc2path(name)).read_text(encoding=app.config.source_encoding)
    book, parts = Path(app.srcdir), _MARKER.findall(text)
    if reference.IMPORTS_PAGES.keys() & parts:
        text += reference.taken_from_pages(book)
    return text + "".join(_generated(part, book) for part in parts if part in _FROM_PAGES)


@cache
def _generated(part: str, book: Path) -> str:
    return _GENERATED[part](book)


def _filled_in(text: str, book: Path) -> str:
    return _MARKER.sub(lambda m: _generated(m[1], book), reference.with_scripts_in_page(text))


def _is_chapter(app: Sphinx, name: str) -> bool:
    return Path(app.env.doc2path(name)).suffix == ".ipynb"


def _link_terms(app: Sphinx, page: nodes.document) -> None:
    name = app.env.docname
    if (_is_chapter(app, name) or name in _FOR_NEWCOMERS) and app.builder.format == "html":
        link_first_uses(page, glossary_terms(Path(app.srcdir)), name)


def _prepare_source(app: Sphinx, name: str, source: list[str]) -> None:
    if _is_chapter(app, name):
        notebook = nbformat.reads(source[0], as_version=4)
        for_print = app.builder.format == "latex"
        if not for_print:
            mark_places(notebook)
        source[0] = nbformat.writes(dress(notebook, Path(name).name, for_print=for_print))
    else:
        source[0] = _filled_in(source[0], Path(app.srcdir))


def _mark_verdicts(app: Sphinx, page: nodes.document) -> None:
    """A checked step is a quotation whose last paragraph opens with its verdict."""
    for quote in page.findall(nodes.block_quote):
        closing = quote.children[-1].astext().lower()
        for verdict in Verdict:
            if closing.startswith(verdict):
                quote["classes"] += ["step", anchor(verdict)]


def _divide_print_into_parts(app: Sphinx, page: nodes.document) -> None:
    """In print the introduction is unnumbered, so that chapters keep their numbers."""
    if app.builder.format != "latex" or app.env.docname != app.config.root_doc:
        return
    whole, *sections = page.findall(nodes.section)
    whole.insert(1, nodes.raw(text=r"\chapter*{Introduction}", format="latex"))
    for section in sections:
        title, *body = section.children
        section.replace_self([nodes.rubric(text=title.astext()), *body])
    for part in list(page.findall(addnodes.toctree)):
        if caption := part.attributes.pop("caption", None):  # or it would head the contents
            part.parent.insert(0, nodes.raw(text=rf"\part{{{caption}}}", format="latex"))


def _give_addresses(app: Sphinx, page: nodes.document, name: str) -> None:
    """Number the figures, and let each box that has an address show it."""
    site = Path(app.outdir) if app.builder.format == "html" else None
    # In print the pages come as one, the others inside the first.
    for part in [*page.findall(addnodes.start_of_file), page]:
        number_figures(part, part.get("docname", name), source=Path(app.srcdir), site=site)
    for box in page.findall(nodes.admonition):
        if site and box["ids"]:
            link = f'<a class="headerlink" href="#{box["ids"][0]}" title="Link to this">#</a>'
            box.next_node(nodes.title).append(nodes.raw(text=link, format="html"))


def _add_scripts(app: Sphinx, name: str, template: str, context: dict[str, Any], *_: Any) -> None:
    body = context.get("body", "")
    for script in (script for mark, group in _SCRIPTS.items() if mark in body for script in group):
        app.add_js_file(script, loading_method="defer")  # a module would not load from a file
    if name == "search":
        app.add_js_file("search.js")


def _name_menu_toggles(app: Sphinx, name: str, template: str, context: Any, *_: Any) -> None:
    """The theme's menu has arrows with no words, which a screen reader cannot announce."""
    if menu := context.get("generate_toctree_html"):
        named = '<summary aria-label="The pages in this part">'
        context["generate_toctree_html"] = lambda *a, **k: str(menu(*a, **k)).replace(
            "<summary>", named
        )
