// Search with Pagefind: definitions whose names match come first, then passages.
// A browser lets no page from a file fetch the index, so there Sphinx's own search stays.
const bundle = new URL("../pagefind/", document.currentScript.src);
const PASSAGES = 25;

async function search(query) {
  const [pagefind, records] = await Promise.all([
    import(new URL("pagefind.js", bundle)),
    fetch(new URL("records.json", bundle)).then((response) => response.json()),
  ]);
  const find = async (kind) => {
    const { results } = await pagefind.search(query, { filters: { kind } });
    const pages = await Promise.all(results.slice(0, PASSAGES).map((result) => result.data()));
    return pages.map(({ raw_url, excerpt }) => ({ ...records[raw_url.match(/\d+/)[0]], excerpt }));
  };
  const [definitions, passages] = await Promise.all([find("definition"), find("passage")]);
  const letters = (text) => text.toLowerCase().replace(/[^\p{L}\d+]/gu, "");
  const distance = ({ title }) => title.length + (letters(title).includes(letters(query)) ? 0 : 100);
  definitions.sort((first, second) => distance(first) - distance(second));
  show(query, [...definitions.slice(0, 3), ...passages]);
}

function show(query, found) {
  const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  const results = document.getElementById("search-results");
  add(results, "p", { textContent: found.length ? `Results for “${query}”` : `Nothing was found for “${query}”.` });
  const list = add(results, "ul", { className: "search" });
  for (const { address, title, place, definition, excerpt } of found) {
    const item = add(list, "li");
    add(item, "a", { href: new URL(`../${address}`, bundle), textContent: title });
    if (place !== title) add(item, "span", { className: "search-place", textContent: ` ${place}` });
    // Pagefind escapes an excerpt's text, and marks the words that matched.
    add(item, "p", { className: "context", ...(definition ? { textContent: definition } : { innerHTML: excerpt }) });
  }
}

addEventListener("DOMContentLoaded", () => {
  if (location.protocol !== "file:") Search.performSearch = search;
}, { capture: true });
