// Forms that submit once, and say in place why they failed; and dialogs that hold one.

import { h } from "./dom.js";

/** `submit(values, button)` may throw an error whose message is for the user. */
export function form(submit, ...content) {
  const message = h("p.notice.bad", { role: "alert" });
  const element = h("form.stack", { onsubmit }, content, message);

  async function onsubmit(event) {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    message.textContent = "";
    try {
      await submit(Object.fromEntries(new FormData(element)), event.submitter?.value);
    } catch (error) {
      if (!element.isConnected) throw error; // closed meanwhile, so main.js reports it
      message.textContent = error.message;
      message.scrollIntoView({ block: "nearest" });
    } finally {
      element.ariaBusy = null;
    }
  }

  return element;
}

export function field(label, name, attributes = {}, tag = "input") {
  return h("label", label, h(tag, { name, autocomplete: "off", ...attributes }));
}

/** Takes what was sent out of the field of that `data-key`. What was typed during the save stays. */
export function takeOut(key, sent) {
  const control = document.querySelector(`[data-key="${key}"]`); // it may have outlasted a redraw
  if (control?.value.startsWith(sent)) control.value = control.value.slice(sent.length).trimStart();
}

/** A file's name as the service takes it: up to 60 characters before its ending. */
export function uploadName({ name }) {
  return name.replace(/^(.{60}).*(\.\w+)$/su, "$1$2");
}

/** A modal dialog. It closes on Escape, and once `submit` has succeeded. */
export function dialog({ title, confirm, submit }, ...content) {
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() });
  const close = () => element.close();
  const buttons = h(
    ".row",
    confirm && h("button.primary", confirm),
    h("button.quiet", { type: "button", onclick: close }, confirm ? "Cancel" : "Close"),
  );
  const done = async (...given) => {
    await submit?.(...given);
    close();
  };
  element.append(h(".card", h("h2", title), form(done, content, buttons)));
  document.body.append(element);
  element.showModal();
  return element;
}
