// The API's reference, drawn from its OpenAPI document.

import { get } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { card, heading, table } from "../parts/widgets.js";

export default async function show(main) {
  const { info, paths, components } = await get("/openapi.json");
  const operations = Object.entries(paths).flatMap(([address, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ address, method, ...operation })),
  );
  const shape = ([name, schema]) =>
    schema.properties &&
    h("details", { id: name }, h("summary", name), prose(schema.description), fields(schema));
  fill(
    main,
    heading(
      "API reference",
      marked(info.description),
      h("a.button", { href: "/openapi.json" }, "openapi.json"),
    ),
    [...Map.groupBy(operations, ({ tags }) => tags[0])].map(([tag, some]) =>
      card(tag, some.map(operation)),
    ),
    card("Shapes", Object.entries(components.schemas).map(shape)),
  );
}

function operation({
  address,
  method,
  description,
  parameters = [],
  requestBody,
  responses,
  security,
}) {
  const schemaOf = ({ content = {} }) =>
    Object.entries(content).map(([media, { schema }]) =>
      media.endsWith("json") ? type(schema) : media,
    );
  const given = Object.fromEntries(parameters.map(({ name, schema }) => [name, schema]));
  const [status, answer] = Object.entries(responses)[0];
  return h(
    "details",
    h(
      "summary",
      h("code.route", `${method.toUpperCase()} ${address}`),
      " ",
      h("span.badge", security?.[0].token.join(", ") ?? "open"),
    ),
    h(
      ".stack.tight",
      prose(description),
      parameters.length > 0 &&
        fields({
          properties: given,
          required: parameters.filter(({ required }) => required).map(({ name }) => name),
        }),
      requestBody && h("p", "Takes ", schemaOf(requestBody)),
      h("p", `Answers ${status} `, schemaOf(answer)),
    ),
  );
}

function fields({ properties, required = [] }) {
  return table(Object.entries(properties), [
    [
      "Name",
      ([name]) => [
        h("code.route", name),
        required.includes(name) && h("span.muted.small", " required"),
      ],
    ],
    ["Type", ([, schema]) => type(schema)],
    ["Meaning", ([, { description = "" }]) => marked(description), "muted"],
  ]);
}

function type(schema) {
  const either = (choices) => choices.map((choice, index) => [index > 0 && " or ", choice]);
  const name = schema.$ref?.split("/").at(-1);
  if (name)
    return h(
      "a",
      { href: `#${name}`, onclick: () => (document.getElementById(name).open = true) },
      name,
    );
  if (schema.anyOf || schema.oneOf) return either((schema.anyOf ?? schema.oneOf).map(type));
  if (schema.enum || schema.const)
    return either((schema.enum ?? [schema.const]).map((value) => h("code", value)));
  return schema.items ? ["list of ", type(schema.items)] : (schema.type ?? "any");
}

function prose(text) {
  return text?.split("\n\n").map((paragraph) => h("p", marked(paragraph)));
}

function marked(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
}
