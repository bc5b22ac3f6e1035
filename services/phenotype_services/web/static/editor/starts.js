// Where a definition begins: a template, an entry of the library, or a file.

import { get, path, post } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { form, uploadName } from "../parts/forms.js";
import { card, heading } from "../parts/widgets.js";
import { counting, datasetPicker } from "./dataset.js";
import { templates } from "./templates.js";

export function readFile(name, content) {
  return post(path`definition-files?filename=${name}`, content);
}

function tile(selector, attributes, title, about) {
  return h(selector, attributes, h("span", title), h("span.muted.small", about));
}

/** `begin` receives `{kind, definition}`. */
export async function starts(datasets, begin) {
  const tiles = h(".suggestions");
  const template = ({ title, about, kind, definition }, place) => {
    const onclick = () => begin({ kind, definition: structuredClone({ name: "", ...definition }) });
    return tile("button", { onclick, "data-first": !place }, title, about);
  };
  const offer = async () => {
    const { name } = counting;
    tiles.inert = true; // they suit the dataset before
    const data = name && (await get(path`datasets/${name}/overview`));
    if (name === counting.name) fill(tiles, templates(data?.known).map(template)).inert = false;
  };
  const [{ entries }] = await Promise.all([get("library"), offer()]);
  const entry = ({ name, kind, version }) =>
    tile(
      "a.button",
      { href: path`/editor/${name}@${version ?? "draft"}` },
      name,
      `${kind}, ${version ? `version ${version}` : "draft"}`,
    );
  const written = entries.filter(({ kind }) => kind === "rule" || kind === "cohort");
  const open = async ({ file }) => {
    begin(await readFile(/\.\w+$/.test(file.name) ? uploadName(file) : "file.yaml", file));
  };
  const file = h("input", { type: "file", name: "file", required: true, accept: ".json,.yaml,.yml" });
  return [
    heading("Define", "Say who has a phenotype, and watch the count as you go.", datasetPicker(datasets, offer)),
    card("Start from a template", tiles),
    h(
      ".columns.even",
      card(
        "Or from the library",
        written.length
          ? h(".suggestions.scrolls.library", written.map(entry))
          : h("p.muted", "It has no rule or cohort yet."),
      ),
      card(
        "Or from a file",
        form(open, h("label", "An ATLAS cohort (JSON), or YAML", file), h(".row", h("button", "Open"))),
      ),
    ),
  ];
}
