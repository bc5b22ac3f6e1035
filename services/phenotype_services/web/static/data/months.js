// A dataset's events by month, as bars and as a table.

import { fill, h } from "../parts/dom.js";
import { count, counted } from "../parts/format.js";
import { select, table } from "../parts/widgets.js";

const HEIGHT = 100;
const HIDDEN_HEIGHT = 3;
const MOST_LABELS = 6;
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/** Months since the year 0, of YYYY-MM or of a day. */
const place = (month) => 12 * Number(month.slice(0, 4)) + Number(month.slice(5, 7)) - 1;
const nameAt = (number) => `${MONTHS[number % 12]} ${Math.floor(number / 12)}`;
export const monthName = (month) => nameAt(place(month));

function labels(first, length) {
  const step = [1, 3, 6, 12, 24, 60, 120, 240, 600].find((each) => length / each <= MOST_LABELS) ?? 2400;
  const marks = Array.from({ length }, (_, n) => first + n).filter((number) => number % step === 0);
  const label = (number) =>
    h(
      "span",
      { style: { left: `${(100 * (number - first)) / length}%` } },
      step < 12 ? nameAt(number) : number / 12,
    );
  return h(".axis", { "aria-hidden": true }, marks.map(label));
}

/** It spans the dataset's period, so that a stray date does not squeeze the rest. */
function bars(months, { data_start, data_end }) {
  const [first, last] = [place(data_start), place(data_end)];
  const within = months.filter(({ month }) => place(month) >= first && place(month) <= last);
  const [most, length] = [Math.max(0, ...within.map(({ events }) => events)), last - first + 1];
  const bar = ({ month, events }) => {
    const x = place(month) - first + 0.5;
    const height = events === null ? HIDDEN_HEIGHT : Math.max(1, (HEIGHT * events) / most);
    return h(events === null ? "line.few" : "line", { x1: x, x2: x, y1: HEIGHT, y2: HEIGHT - height });
  };
  const peak = most > 0 ? `The tallest bar is ${counted(most, "event")}.` : "";
  const pointed = h("strong");
  const point = ({ currentTarget, clientX }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    const at = first + Math.min(length - 1, Math.max(0, Math.floor((length * (clientX - left)) / width)));
    const { events } = within.find(({ month }) => place(month) === at) ?? { events: 0 };
    pointed.textContent = `${nameAt(at)}: ${events === null ? `${count(null)} patients` : counted(events, "event")}`;
  };
  const [empty, outside] = [length - within.length, months.length - within.length];
  const remarks = [
    empty > 0 && `No event falls in ${count(empty)} of these ${count(length)} months.`,
    within.some(({ events }) => events === null) && `A grey mark is a month with ${count(null)} patients, whose events are not counted here.`,
    outside > 0 && `The table also has ${counted(outside, "month")} outside the dataset’s period.`,
  ];
  const attributes = {
    viewBox: `0 0 ${length} ${HEIGHT}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `Events by month, from ${nameAt(first)} to ${nameAt(last)}. ${peak}`,
    onpointermove: point,
    onpointerleave: () => fill(pointed),
  };
  return h(
    "figure.months",
    h("figcaption", h("span", peak), pointed),
    h("svg", attributes, within.map(bar)),
    labels(first, length),
    h("p.muted.small", remarks.filter(Boolean).join(" ")),
  );
}

function byYear(months) {
  const years = [...Map.groupBy(months, ({ month }) => month.slice(0, 4))];
  const column = (name, number) => [
    name,
    ([, own]) => {
      const { events } = own.find(({ month }) => place(month) % 12 === number) ?? { events: 0 };
      return events === null ? "few" : count(events);
    },
    "number",
  ];
  return table(years, [["Year", ([year]) => year], ...MONTHS.map(column)]);
}

export function monthsCard(report, { months, systems }) {
  const title = h("h2", "Events by month");
  if (!months.length) return h("section.card", title, h("p.muted", "Its events have no dates."));
  const [chart, numbers] = [h(""), h(".small")];
  const draw = () => {
    const chosen = systems.find(({ system }) => system === picker.value)?.months ?? months;
    fill(chart, bars(chosen, report));
    fill(numbers, byYear(chosen));
  };
  const choices = [["", "All code systems"], ...systems.map(({ system }) => [system, system])];
  const picker = select({ "aria-label": "Code system", class: "small", onchange: draw }, choices);
  draw();
  return h(
    "section.card",
    h(".row.apart", title, picker),
    chart,
    h("details", h("summary.muted", "As a table"), numbers),
  );
}
