// Small plots, as SVG.

import { h } from "./dom.js";

const [WIDTH, LEFT, TOP] = [220, 34, 6];

function scale([low, high], from, to) {
  return (value) => from + ((value - low) / (high - low || 1)) * (to - from);
}

/** Points are `[x, y]`. `span` is the least range of y, so that noise does not look like news. */
export function lineChart({ title, now, points, write, across, floor, span, diagonal, height = 56 }) {
  const known = points.filter(([, y]) => y != null);
  const caption = h("figcaption", title, h("strong", now));
  if (!known.length) return h("figure", caption, h("p.muted.small", "Nothing to plot yet."));
  const [xs, ys] = [known.map(([x]) => x), known.map(([, y]) => y)];
  const low = floor ?? Math.min(...ys);
  const high = Math.max(...ys, low + span, ...(diagonal ? xs : []));
  const range = diagonal ? [low, high] : [Math.min(...xs), Math.max(...xs)];
  const [x, y] = [scale(range, LEFT, WIDTH - 4), scale([low, high], TOP + height, TOP)];
  const level = (value) => [
    h("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
    h("text", { x: LEFT - 5, y: y(value) + 3, "text-anchor": "end" }, write(value)),
  ];
  const label = `${title}: from ${write(ys[0])} to ${write(ys.at(-1))}`;
  return h(
    "figure",
    caption,
    h(
      "svg.chart",
      { viewBox: `0 0 ${WIDTH} ${height + 22}`, role: "img", "aria-label": label },
      [low, high].map(level),
      diagonal && h("line.guide", { x1: x(low), y1: y(low), x2: x(high), y2: y(high) }),
      h("polyline", { points: known.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") }),
      (diagonal ? known : known.slice(-1)).map(([a, b]) => h("circle", { cx: x(a), cy: y(b), r: 3 })),
      h("text", { x: WIDTH, y: height + 20, "text-anchor": "end" }, across),
    ),
  );
}

/** An estimate and its interval, on an axis from `-reach` to `reach`. */
export function interval(value, low, high, reach) {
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
