// Fills the frame with the page that the server named.

import { me, post, signedIn } from "./parts/api.js";
import { fill, h } from "./parts/dom.js";
import { emptyPage } from "./parts/widgets.js";

const main = document.querySelector("main");
const wanted = sessionStorage.getItem("wanted"); // the page asked for before single sign-on

const trouble = h("p.notice.bad.trouble", { role: "alert" });
main.before(trouble);

function complain(text) {
  const dismiss = h("button.small", { onclick: () => fill(trouble) }, "Dismiss");
  fill(trouble, text, " ", dismiss);
}

// Whichever control sent it, a request that fails and that no page reports is reported here.
addEventListener("unhandledrejection", (event) => {
  if (event.reason?.status === undefined) return;
  event.preventDefault();
  complain(`That did not work. ${event.reason.message}`);
});

document.querySelector("#sign-out").addEventListener("click", async () => {
  try {
    if (!me.name) await signedIn();
    await post("/sign-out");
  } catch (error) {
    return complain(`You are still signed in. ${error.message}`);
  }
  sessionStorage.clear();
  location.assign("/sign-in");
});

function subject() {
  return decodeURIComponent(location.pathname.split("/").slice(2).join("/"));
}

function failure(error) {
  const title = { 403: "This is not open to you", 404: "There is nothing here" }[error.status];
  return emptyPage(
    title ?? "This page could not be shown",
    error.message,
    title
      ? h("a.button", { href: "/" }, "Go to Start")
      : h("button", { onclick: () => location.reload() }, "Try again"),
  );
}

if (wanted) {
  sessionStorage.removeItem("wanted");
  location.replace(wanted);
} else {
  try {
    const [page] = await Promise.all([
      import(`./pages/${document.body.dataset.page}.js`),
      signedIn(),
    ]);
    await page.default(main, subject());
    if (matchMedia("(hover: hover)").matches)
      main.querySelector("[data-first]")?.focus({ preventScroll: true });
  } catch (error) {
    fill(main, failure(error));
    if (error.status === undefined) throw error;
  }
}
