// Builds elements. Text only ever becomes text nodes, so nothing a user wrote is read as markup.

const SVG = new Set(["svg", "line", "circle", "text"]);

// Safari's keyboard reaches a box that scrolls only if it has a tabindex.
const overflow = new ResizeObserver((resized) => {
  for (const { target: box } of resized)
    if (box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight) box.tabIndex = 0;
});

/** `h("a.button", {href}, "Go")`. The attributes are optional; absent children are dropped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag || "div");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) set(element, name, value);
  if (classes.length) element.classList.add(...classes);
  if (classes.includes("scrolls")) overflow.observe(element);
  element.append(...present(children));
  return element;
}

function set(element, name, value) {
  if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  else if (name === "style") Object.assign(element.style, value);
  else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
  else if (value != null && value !== false)
    element.setAttribute(name, value === true ? "" : value);
}

function present(children) {
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "");
}

/** Replace an element's content. The keyboard's focus stays on the control of the same `data-key`. */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  parent.replaceChildren(...present(children));
  const key = focused?.dataset.key;
  const twin = key ? parent.querySelector(`[data-key="${CSS.escape(key)}"]`) : focused;
  if (twin?.isConnected) twin.focus({ preventScroll: !key });
  return parent;
}

export function setTitle(title) {
  document.title = `${title} · Phenoloop`;
}
