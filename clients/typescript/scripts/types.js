// Reads MemoryHub's OpenAPI document on standard input, and writes its types to the file that is named.

import { writeFile } from "node:fs/promises";
import { json } from "node:stream/consumers";

import openapiTS, { astToString } from "openapi-typescript";

const HEADER = "// Generated from the OpenAPI document by `make typescript-types`. Do not edit.\n\n";

function objectOf(properties, required = Object.keys(properties)) {
  return { type: "object", properties, required };
}

/** The client writes `filters` as JSON, so it takes the same object as in a body. */
function schemaOf({ name, schema, description }) {
  return name === "filters" ? { type: "object", additionalProperties: true } : { ...schema, description };
}

/** The body, the query string and the path's id, as one object. */
function fieldsOf(operation) {
  const parameters = (operation.parameters ?? []).filter((each) => each.in !== "header");
  const inAddress = objectOf(
    Object.fromEntries(parameters.map((each) => [each.name, schemaOf(each)])),
    parameters.filter((each) => each.required).map((each) => each.name),
  );
  const content = operation.requestBody?.content;
  const body = (content?.["application/json"] ?? content?.["multipart/form-data"])?.schema;
  if (!body) return inAddress;
  return parameters.length ? { allOf: [inAddress, body] } : body;
}

function replyOf(operation) {
  const successes = Object.entries(operation.responses).filter(([status]) => status.startsWith("2"));
  return { oneOf: successes.map(([, reply]) => reply.content?.["application/json"]?.schema ?? { type: "null" }) };
}

function routesOf(document) {
  const routes = {};
  for (const [path, methods] of Object.entries(document.paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      const route = objectOf({ fields: fieldsOf(operation), reply: replyOf(operation) });
      routes[`${method.toUpperCase()} ${path.replace("/api/v1", "")}`] = { ...route, description: operation.summary };
    }
  }
  return routes;
}

/** A constant, such as `outcome: "paused"`, tells the members of a union apart only if it is required. */
function withConstantsRequired(schema) {
  const constants = Object.keys(schema.properties ?? {}).filter((name) => "const" in schema.properties[name]);
  return { ...schema, required: [...(schema.required ?? []), ...constants] };
}

/** A title only repeats the field's name, and would become a comment. */
function withoutTitles(name, value) {
  return name === "title" && typeof value === "string" ? undefined : value;
}

const document = JSON.parse(JSON.stringify(await json(process.stdin), withoutTitles));
const shapes = Object.entries(document.components.schemas).map(([name, each]) => [name, withConstantsRequired(each)]);
const schemas = { ...Object.fromEntries(shapes), Routes: objectOf(routesOf(document)) };
const types = await openapiTS({ ...document, paths: {}, components: { schemas } }, { defaultNonNullable: false });
await writeFile(process.argv[2], HEADER + astToString(types));
