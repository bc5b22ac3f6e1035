// The last screen of a concept: the codes around its own, in both ICD versions, all to be decided.

import { get } from "../parts/api.js";
import { h } from "../parts/dom.js";
import { counted } from "../parts/format.js";
import { dialog } from "../parts/forms.js";
import { codeLine } from "./family.js";

export async function settleTree(session, { name: concept }) {
  await session.saved();
  const { branches } = await get(`${session.address}/tree`, { concept });
  if (document.querySelector("dialog[open]")) return;
  const title = `The codes around ${concept}`;
  const boxes = new Map();
  const drawn = branches.map((each) => branch(each, boxes));
  if (!boxes.size) return dialog({ title }, h("p", "Every one of them is decided."), drawn);
  const submit = () => {
    const those = (ticked) => [...boxes.keys()].filter((c) => boxes.get(c).checked === ticked);
    return session.submit(
      { action: "settle", concept, codes: those(true), unticked: those(false) },
      `decided ${counted(boxes.size, "code")}`,
    );
  };
  dialog(
    { title, confirm: "Accept the ticked, reject the rest", submit },
    h("p.muted.small", `${counted(boxes.size, "undecided code")}. The likely ones are ticked.`),
    h(".tree.scrolls", drawn),
  );
}

function branch({ code, name, members }, boxes) {
  const own = members.filter(({ ticked }) => ticked !== null);
  const all = h("input", { type: "checkbox", "aria-label": `All of ${name}` });
  const tally = h("span.muted.small");
  const sum = () => {
    const ticked = own.filter((member) => boxes.get(member.code).checked).length;
    all.checked = ticked === own.length;
    all.indeterminate = ticked > 0 && !all.checked;
    tally.textContent = own.length ? `${ticked} of ${own.length} ticked` : "decided";
  };
  for (const member of own)
    boxes.set(member.code, h("input", { type: "checkbox", checked: member.ticked, onchange: sum }));
  all.addEventListener("change", () => {
    for (const member of own) boxes.get(member.code).checked = all.checked;
    sum();
  });
  sum();
  const lines = members.map((member) => codeLine(member, boxes.get(member.code)));
  return h(
    "details",
    { open: own.length > 0 },
    h("summary", own.length > 0 && all, " ", h("strong", name), " ", h("code", code), " ", tally),
    h("ul.lines", lines),
  );
}
