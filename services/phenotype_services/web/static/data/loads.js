// What a load did, as the columns of a table.

import { h } from "../parts/dom.js";
import { count } from "../parts/format.js";

function rejected({ rejected_events }) {
  const reasons = Object.entries(rejected_events);
  return reasons.length ? reasons.map(([why, rows]) => h("p", `${why}: ${count(rows)}`)) : "None";
}

export const LOAD_COLUMNS = [
  ["Added", (load) => count(load.added_events), "number"],
  ["Replaced", (load) => (load.snapshot ? "All" : count(load.replaced_events)), "number"],
  ["Rejected rows", rejected, "reasons"],
];
