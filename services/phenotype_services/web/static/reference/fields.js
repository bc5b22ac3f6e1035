// A JSON schema as a list of fields. Each record inside it opens in place.

import { h } from "../parts/dom.js";
import { marked, prose } from "./text.js";

/** A `details` whose content is made when it is first opened. */
export function folded(attributes, summary, content) {
  const element = h("details", attributes, h("summary", summary));
  element.addEventListener("toggle", () => element.append(h(".stack.tight", content())), {
    once: true,
  });
  return element;
}

const choices = (schema) => schema.anyOf ?? schema.oneOf;
const held = (schema) =>
  schema.items ?? (schema.additionalProperties instanceof Object && schema.additionalProperties);
const named = (schema, schemas) => schema.$ref && schemas[schema.$ref.split("/").at(-1)];

function type(schema, schemas) {
  if (schema.$ref) return named(schema, schemas).title;
  if (choices(schema))
    return choices(schema)
      .map((each) => type(each, schemas))
      .join(" or ");
  if (schema.enum || "const" in schema)
    return (schema.enum ?? [schema.const]).map((value) => JSON.stringify(value)).join(" or ");
  if (held(schema)) return `${schema.items ? "list" : "map"} of ${type(held(schema), schemas)}`;
  return schema.format === "date" ? "date" : (schema.type ?? "any");
}

function records(schema, schemas) {
  if (schema.$ref) return [named(schema, schemas)];
  return (choices(schema) ?? [held(schema)].filter(Boolean)).flatMap((s) => records(s, schemas));
}

export function fields({ description, properties = {}, required = [] }, schemas) {
  const field = ([name, schema]) => {
    const preset = schema.default != null && schema.default.length !== 0;
    const remarks = [
      type(schema, schemas),
      !required.includes(name) && "optional",
      preset && `default ${JSON.stringify(schema.default)}`,
    ];
    return [
      h("dt", h("code.route", name), " ", h("span.muted.small", remarks.filter(Boolean).join(", "))),
      h("dd", marked(schema.description), inside(schema, schemas)),
    ];
  };
  return [prose(description), h("dl.schema", Object.entries(properties).map(field))];
}

function inside(schema, schemas) {
  const title = (record) => h("span.muted.small", `Fields of ${record.title}`);
  return records(schema, schemas).map((record) =>
    folded({}, title(record), () => fields(record, schemas)),
  );
}

/** A body: the fields of its record, or the records that it may be. */
export function body(schema, schemas) {
  return schema.$ref ? fields(named(schema, schemas), schemas) : inside(schema, schemas);
}
