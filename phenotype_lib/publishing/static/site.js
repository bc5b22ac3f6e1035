// Search on the front page, and the filter of a code list. The pages read well without either.
"use strict";

const MOST_HITS = 3;

// Case, accents and the dots of ICD codes make no difference.
const folded = (text) => text.normalize("NFKD").replace(/[\p{M}.]/gu, "").toLowerCase();
const wordsOf = (input) => folded(input.value).replaceAll("*", "").split(/\s+/).filter(Boolean);
const plural = (number) => `${number.toLocaleString("en")} definition${number === 1 ? "" : "s"}`;

// An entry matches if its own text, with that of one code, holds every word.
function match(entry, words) {
  if (words.every((word) => entry.name.includes(word))) return { rank: 0, hits: [] };
  const hashed = (word) => entry.hashes.filter(([, hash]) => word.length >= 8 && hash.startsWith(word));
  const rest = words.filter((word) => !entry.text.includes(word) && !hashed(word).length);
  const versions = words.flatMap(hashed).map(([version]) => ({ shown: `version ${version}` }));
  if (!rest.length) return { rank: 1, hits: versions };
  const hits = entry.codes.filter((code) => rest.every((word) => code.text.includes(word)));
  return hits.length ? { rank: 2, hits } : null;
}

function hitText(hits) {
  const more = hits.length > MOST_HITS ? [`and ${hits.length - MOST_HITS} more`] : [];
  return [...hits.slice(0, MOST_HITS).map((code) => code.shown), ...more].join(" · ");
}

function startSearch(input) {
  const kind = document.getElementById("kind");
  const body = document.querySelector("#entries tbody");
  const entries = LIBRARY.map((entry, number) => ({
    row: body.rows[number],
    hashes: entry.hashes,
    name: folded(entry.name),
    text: folded(entry.text),
    codes: entry.codes.map((pair) => ({ shown: pair.join(" "), text: folded(pair.join(" ")) })),
  }));

  function search() {
    const words = wordsOf(input);
    const found = entries
      .filter((entry) => !kind.value || entry.row.dataset.kind === kind.value)
      .map((entry) => ({ row: entry.row, ...match(entry, words) }))
      .filter((result) => result.hits)
      .sort((one, other) => one.rank - other.rank);
    for (const { row, hits } of found) row.querySelector(".hit").textContent = hitText(hits);
    body.replaceChildren(...found.map((result) => result.row));
    document.getElementById("found").textContent =
      found.length === entries.length
        ? plural(entries.length)
        : `${found.length.toLocaleString("en")} of ${plural(entries.length)}`;
  }

  input.value = new URLSearchParams(location.hash.slice(1)).get("q") ?? input.value;
  input.addEventListener("input", () => {
    history.replaceState(null, "", `#${new URLSearchParams({ q: input.value })}`);
    search();
  });
  kind.addEventListener("change", search);
  input.parentElement.hidden = false;
  search();
}

function startFilter(input) {
  const rows = [...document.querySelectorAll("#codes tbody tr")];
  const texts = rows.map((row) => folded([...row.cells].map((cell) => cell.textContent).join(" ")));
  input.addEventListener("input", () => {
    const words = wordsOf(input);
    rows.forEach((row, number) => {
      row.hidden = !words.every((word) => texts[number].includes(word));
    });
  });
  input.hidden = false;
}

for (const [id, start] of [["search", startSearch], ["filter", startFilter]]) {
  const input = document.getElementById(id);
  if (input) start(input);
}
