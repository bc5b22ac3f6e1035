// The form stands in for whichever page was asked for, so signing in only has to reload.

const form = document.querySelector("form");
const message = document.querySelector("#message");
const standsIn = !location.pathname.startsWith("/sign-in");

document.querySelector("#sso")?.addEventListener("click", () => {
  if (standsIn) sessionStorage.setItem("wanted", location.href);
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    const response = await fetch("/sign-in", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(Object.fromEntries(new FormData(form))),
    });
    if (response.ok) return standsIn ? location.reload() : location.replace("/");
    message.textContent = (await response.json()).error;
  } catch {
    message.textContent = "Phenoloop does not answer. Check your connection and try again.";
  }
  form.elements.password.select();
});
