// An address that names no page.

export default function show() {
  throw Object.assign(new Error("No page has this address."), { status: 404 });
}
