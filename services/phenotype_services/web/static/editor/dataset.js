// The dataset in which the editor counts and searches. The choice lasts as long as the tab.

import { select } from "../parts/widgets.js";

const KEY = "editor dataset";

/** Its `name` is undefined while there is no dataset. */
export const counting = {};

export function chooseAmong(datasets) {
  const wanted = sessionStorage.getItem(KEY);
  counting.name = (datasets.find(({ name }) => name === wanted) ?? datasets[0])?.name;
}

export function datasetPicker(datasets, onChosen) {
  const onchange = ({ target }) => {
    sessionStorage.setItem(KEY, (counting.name = target.value));
    onChosen();
  };
  const choices = datasets.map(({ name }) => [name, name]);
  return select({ "aria-label": "Dataset", class: "small", onchange }, choices, counting.name);
}
