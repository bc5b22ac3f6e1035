// The Kaplan-Meier curves of a model's card, as a plot and as a table.

import { h } from "../parts/dom.js";
import { count, percent } from "../parts/format.js";
import { card, table } from "../parts/widgets.js";

const HEIGHT = 200;
const DASHES = ["none", "2 5", "8 6", "14 5 2 5"];

export function survivalCard({ horizon, performance: { curves } }) {
  if (!curves.length) return card("Over time", h("p.muted", "Too few patients to plot."));
  const rows = curves.flatMap(({ group, points }) => points.map((point) => ({ group, ...point })));
  return card(
    "Over time",
    plot(curves, horizon, Math.min(0.9, ...rows.map((row) => row.kaplan_meier))),
    h(
      "details",
      h("summary", "The curves as a table"),
      table(rows, [
        ["Group", (row) => row.group],
        ["Day", (row) => row.day, "number"],
        ["At risk", (row) => count(row.at_risk_patients), "number"],
        ["Kaplan-Meier", (row) => percent(row.kaplan_meier), "number"],
        ["Cumulative incidence", (row) => percent(row.incidence), "number"],
      ]),
    ),
  );
}

function plot(curves, horizon, lowest) {
  const floor = Math.floor(lowest * 10) / 10;
  const x = (day) => `${(100 * day) / horizon}%`;
  const y = (share) => (HEIGHT * (1 - share)) / (1 - floor);
  const dashed = (number) => ({ "stroke-dasharray": DASHES[number] });
  const level = (share) => [
    h("line", { x1: 0, x2: "100%", y1: y(share), y2: y(share) }),
    h("text", { x: -8, y: y(share) + 4 }, `${Math.round(100 * share)}%`),
  ];
  const trace = ({ points }, number) =>
    points.map(({ day, kaplan_meier }, index) => {
      const from = points[index - 1] ?? { day: 0, kaplan_meier: 1 };
      const ends = { x1: x(from.day), y1: y(from.kaplan_meier), x2: x(day), y2: y(kaplan_meier) };
      return h("line.trace", { ...ends, ...dashed(number) });
    });
  const key = ({ group, patients }, number) => {
    const at = { y1: HEIGHT + 32 + 18 * number, y2: HEIGHT + 32 + 18 * number };
    return [
      h("text", { x: 120, y: at.y1 + 4 }, `${group} (${count(patients)})`),
      h("line.trace", { x1: 130, x2: 180, ...at, ...dashed(number) }),
    ];
  };
  const title = "Free of the outcome (Kaplan-Meier), by predicted risk";
  return h(
    "figure",
    h("figcaption", title),
    h(
      "svg.chart",
      { height: HEIGHT + 26 + 18 * curves.length, role: "img", "aria-label": title },
      [floor, (1 + floor) / 2, 1].map(level),
      curves.map(trace),
      h("text", { x: "100%", y: HEIGHT + 16 }, `days, up to ${horizon}`),
      curves.map(key),
    ),
  );
}
