// One route: what it takes, what it answers, and its example.

import { h } from "../parts/dom.js";
import { body, fields, folded } from "./fields.js";
import { prose } from "./text.js";

export function route(operation, schemas) {
  const { operationId, method, address, security } = operation;
  const parts = address.split(/(?=\/)/).map((part) => [part, h("wbr")]);
  const summary = [
    h("code.route", h("strong", method.toUpperCase()), " ", parts),
    " ",
    h("span.badge", security?.[0].token.join(", ") ?? "open"),
  ];
  return folded({ id: operationId }, summary, () => described(operation, schemas));
}

function described(operation, schemas) {
  const { description, parameters = [], requestBody, responses } = operation;
  const [status, answer] = Object.entries(responses)[0];
  const content = (given) =>
    Object.entries(given.content ?? {}).map(([media, { schema }]) =>
      media === "application/json" ? body(schema, schemas) : h("p", "A file: ", h("code", media)),
    );
  const inAddress = {
    properties: Object.fromEntries(
      parameters.map(({ name, schema, description }) => [name, { ...schema, description }]),
    ),
    required: parameters.filter(({ required }) => required).map(({ name }) => name),
  };
  return [
    prose(description),
    operation["x-example"] && example(operation["x-example"]),
    parameters.length > 0 && [h("h3", "In the address"), fields(inAddress, schemas)],
    requestBody && [h("h3", "In the body"), content(requestBody)],
    h("h3", `Answer: ${status}`, !answer.content && ", with no body"),
    content(answer),
  ];
}

function example({ number, command, answer, keep }) {
  return [
    h("h3", `Example ${number}`),
    h("pre", command),
    answer && [
      h("p.muted.small", "Its answer, in part:"),
      h("pre", typeof answer === "string" ? answer : JSON.stringify(answer, null, 2)),
    ],
    Object.entries(keep).map(([variable, key]) =>
      h("p", "Keep its ", h("code", key), " as ", h("code", `$${variable}`), "."),
    ),
  ];
}
