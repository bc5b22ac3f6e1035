// Calls the API. A failure is an Error with the server's sentence and a `status` (0: no answer).

export const ROLES = ["viewer", "curator", "approver", "admin"];
// Of no use without a terminal. A missing vocabulary has no other remedy, so that hint stays.
const COMMAND_HINT = /(?<=[.?]) [^.?]*`phenoloop (?!vocab )[^`]*`[^.]*\./g;
// Where in a request a mistake is, before a sentence that says so itself
const PLACE = /^(body|query)\.[\w.]+: (?=The |An? )/;
const PATIENCE_MS = 120_000;

export const me = {};

export async function signedIn() {
  Object.assign(me, await get("me"));
}

export function may(role) {
  return ROLES.indexOf(me.role) >= ROLES.indexOf(role);
}

/** A template tag that keeps names from being read as parts of an address. */
export function path(strings, ...names) {
  return String.raw(strings, ...names.map(encodeURIComponent));
}

export function get(address, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return send("GET", given.length ? `${address}?${new URLSearchParams(given)}` : address);
}

export function post(address, body) {
  return send("POST", address, body);
}

export async function send(method, address, body) {
  const isFile = body instanceof Blob;
  const type = isFile ? "application/octet-stream" : "application/json";
  let response, answer;
  try {
    response = await fetch(address.startsWith("/") ? address : `/api/v1/${address}`, {
      method,
      headers: { "Content-Type": type, "X-CSRF-Token": me.csrf_token },
      body: isFile ? body : JSON.stringify(body),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    answer =
      response.status !== 204 && response.headers.get("Content-Type")?.includes("json")
        ? await response.json()
        : null;
  } catch {
    throw failure(0, "Phenoloop does not answer. Check your connection.");
  }
  if (response.ok && (answer !== null || response.status === 204)) return answer;
  // A proxy's or a guest network's own page
  if (response.ok) throw failure(0, "Something other than Phenoloop answered. Reload the page.");
  if (response.status === 401) location.reload();
  if (response.status === 403 && (await hasNewCookie(address))) return send(method, address, body);
  throw failure(
    response.status,
    answer?.error?.replace(COMMAND_HINT, "").replace(PLACE, "") ?? `The request was refused (${response.status}).`,
    answer,
  );
}

/** Signing in again in another tab replaces the cookie, and with it the CSRF token. */
async function hasNewCookie(address) {
  if (address === "me") return false;
  const now = await get("me");
  if (now.name !== me.name || now.csrf_token === me.csrf_token) return false;
  Object.assign(me, now);
  return true;
}

function failure(status, message, answer) {
  const { conflicts, key } = answer ?? {};
  return Object.assign(new Error(message), { status, conflicts, key });
}

export function newRequestId() {
  return crypto.randomUUID();
}
