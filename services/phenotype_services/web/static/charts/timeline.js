// A patient's record: the codes closest to the concept, and then every event by date.

import { fill, h } from "../parts/dom.js";
import { count, counted, named } from "../parts/format.js";
import { card, table } from "../parts/widgets.js";

export function timelineCards(chart, name) {
  const { events, omitted_events, first_day, last_day } = chart;
  if (!events.length) return card("Timeline", h("p.muted", "This patient has no events."));
  const outside = ({ date }) => date && (date < (first_day ?? date) || date > (last_day ?? date));
  const date = (event) => [
    h("span.day", event.date ?? "undated"),
    outside(event) && h("small.muted", " outside the period"),
  ];
  const rows = h("");
  const list = (text) => {
    const has = (event) => `${event.name ?? ""} ${event.code}`.toLowerCase().includes(text);
    const code = (event) => (event.closest ? h("strong", named(event)) : named(event));
    const columns = [
      ["Date", date],
      ["Event", code],
      ["Value", details],
    ];
    fill(rows, table(events.filter(has).reverse(), columns));
  };
  list("");
  const search = h("input", {
    type: "search",
    placeholder: "Filter by name or code",
    "aria-label": "Filter the timeline",
    oninput: () => list(search.value.trim().toLowerCase()),
  });
  const closest = Map.groupBy(
    events.filter((event) => event.closest),
    (event) => event.code,
  );
  return h(
    ".columns",
    h(
      "section.card",
      h(".row.apart", h("h2", "Timeline, newest first"), search),
      rows,
      omitted_events > 0 && h("p.muted", `${counted(omitted_events, "older event")} left out.`),
    ),
    card(
      `Closest to ${name}`,
      h("p.muted.small", "Every chart lists its closest codes, however far they are."),
      table(
        [...closest.values()],
        [
          ["Code", ([event]) => named(event)],
          ["Times", (all) => count(all.reduce((sum, event) => sum + event.count, 0)), "number"],
          ["Latest", (all) => [date(all.at(-1)), h("", details(all.at(-1)))]],
        ],
      ),
    ),
  );
}

function details({ value, unit, low, high, result, supply, end, position, visit_type, ...event }) {
  const parts = [
    value != null && `${value} ${unit ?? ""}`.trim(),
    (low != null || high != null) && `normal ${low ?? "…"} to ${high ?? "…"}`,
    result,
    supply != null && `for ${counted(supply, "day")}`,
    end && end !== event.date && `until ${end}`,
    position === 1 && "principal",
    visit_type,
    event.count > 1 && counted(event.count, "time"),
  ];
  return parts.filter(Boolean).join(", ");
}
