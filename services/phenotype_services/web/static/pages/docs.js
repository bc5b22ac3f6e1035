// The API's reference, drawn from its OpenAPI document.

import { get } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { card, heading } from "../parts/widgets.js";
import { route } from "../reference/route.js";
import { prose } from "../reference/text.js";

export default async function show(main) {
  const { info, paths, components } = await get("/openapi.json");
  const operations = Object.entries(paths).flatMap(([address, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ address, method, ...operation })),
  );
  const [lead, ...sections] = info.description.split(/^## /m);
  const section = (text) => card(text.split("\n")[0], prose(text.slice(text.indexOf("\n"))));
  const group = ([tag, some]) =>
    card(
      tag,
      h(
        ".routes",
        some.map((each) => route(each, components.schemas)),
      ),
    );
  fill(
    main,
    heading("API reference", null, h("a.button", { href: "/openapi.json" }, "openapi.json")),
    prose(lead),
    h(
      ".columns.wide",
      h(".stack", [...Map.groupBy(operations, ({ tags }) => tags[0])].map(group)),
      h(".stack", sections.map(section)),
    ),
  );
  const linked = document.getElementById(location.hash.slice(1));
  linked?.setAttribute("open", "");
  linked?.scrollIntoView();
}
