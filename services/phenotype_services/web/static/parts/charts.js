// Small plots, as SVG.

import { h } from "./dom.js";

function scale([low, high], from, to) {
  return (value) => from + ((value - low) / (high - low || 1)) * (to - from);
}

/** Points are `[x, y]`. `span` is the least range of y, so that noise does not look like news. */
export function lineChart({
  title,
  now,
  points,
  write,
  across,
  floor,
  span,
  diagonal,
  height = 64,
}) {
  const known = points.filter(([, y]) => y != null);
  const caption = h("figcaption", title, h("strong", now));
  if (!known.length) return h("figure", caption, h("p.muted.small", "Too few patients to plot."));
  const [xs, ys] = [known.map(([x]) => x), known.map(([, y]) => y)];
  const low = floor ?? Math.min(...ys, ...(diagonal ? xs : []));
  const high = Math.max(...ys, low + span, ...(diagonal ? xs : []));
  const along = scale(diagonal ? [low, high] : [Math.min(...xs), Math.max(...xs)], 0, 100);
  const [x, y] = [(value) => `${along(value)}%`, scale([low, high], height, 0)]; // text keeps its size at any width
  const segment = (kind, [x1, y1], [x2, y2]) =>
    h(`line.${kind}`, { x1: x(x1), y1: y(y1), x2: x(x2), y2: y(y2) });
  const level = (value) => [
    h("line", { x1: 0, x2: "100%", y1: y(value), y2: y(value) }),
    h("text", { x: -8, y: y(value) + 4 }, write(value)),
  ];
  return h(
    diagonal ? "figure.square" : "figure",
    caption,
    h(
      "svg.chart",
      {
        height: height + 18,
        role: "img",
        "aria-label": `${title}: from ${write(ys[0])} to ${write(ys.at(-1))}`,
      },
      [low, high].map(level),
      diagonal && segment("guide", [low, low], [high, high]),
      known.slice(1).map((point, index) => segment("trace", known[index], point)),
      (diagonal ? known : known.slice(-1)).map(([a, b]) =>
        h("circle", { cx: x(a), cy: y(b), r: 3 }),
      ),
      h(
        "text",
        { x: "100%", y: height + 16 },
        diagonal ? `${across}, up to ${write(high)}` : across,
      ),
    ),
  );
}

/** An estimate and its interval, on an axis from `-reach` to `reach`. */
export function interval(value, low, high, reach) {
  if (value === null) return null; // it rests on too few patients
  const place = scale([-reach, reach], 0, 100);
  const x = (number) => `${Math.min(100, Math.max(0, place(number)))}%`;
  return h(
    "svg.interval",
    { "aria-hidden": true },
    h("line.guide", { x1: "50%", x2: "50%", y1: -6, y2: 22 }),
    h("line", { x1: x(low ?? value), x2: x(high ?? value), y1: 8, y2: 8 }),
    h("circle", { cx: x(value), cy: 8, r: 4 }),
  );
}
