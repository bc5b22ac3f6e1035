// The dataset in which definitions are counted and searched. A choice lasts as long as the tab.

import { h } from "../parts/dom.js";
import { select } from "../parts/widgets.js";

const KEY = "editor dataset";

/** Its `name` is undefined while there is no dataset. */
export const counting = {};

/**
 * The name of the dataset to begin with, for anything that holds `codes`: of those that have any of
 * their systems, the one last chosen, else the one with most of the systems, else the largest.
 */
export function likeliest(datasets, codes = null) {
  const text = JSON.stringify(codes);
  const shared = ({ systems }) => Object.keys(systems).filter((each) => text.includes(`"${each}:`)).length;
  const isChosen = ({ name }) => name === sessionStorage.getItem(KEY);
  const fitting = datasets.some(shared) ? datasets.filter(shared) : datasets;
  const better = (a, b) => isChosen(b) - isChosen(a) || shared(b) - shared(a) || b.patients - a.patients;
  return fitting.toSorted(better)[0]?.name;
}

/** With one dataset, there is nothing to choose. */
export function datasetPicker(datasets, onChosen) {
  const onchange = ({ target }) => {
    sessionStorage.setItem(KEY, (counting.name = target.value));
    onChosen();
  };
  const choices = datasets.map(({ name }) => [name, name]);
  return datasets.length > 1 && h("label.inline", "Dataset", select({ onchange }, choices, counting.name));
}
