/** Writes a call's fields as JSON, as a query string or as a form, and reads JSON. */

const BLOCK = 8_192; // bytes that fit in one call's arguments

export function toJson(value: unknown): string {
  return JSON.stringify(value, plain);
}

/** Undefined if it is not JSON. */
export function fromJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function toQuery(fields: object): string {
  const pairs = asTexts(fields).map(([name, text]) => `${encodeURIComponent(name)}=${encodeURIComponent(text)}`);
  return pairs.length ? `?${pairs.join("&")}` : "";
}

export function toForm(fields: object, file: Blob, fileName: string): FormData {
  const form = new FormData();
  for (const [name, text] of asTexts(fields)) form.set(name, text);
  form.set("file", file, fileName);
  return form;
}

/** An id that a model made up must not be able to name another route. URLs resolve even escaped dots. */
export function toPathSegment(id: unknown): string {
  return encodeURIComponent(String(id)).replace(/^\.*$/, "-");
}

function asTexts(fields: object): [string, string][] {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined && value !== null);
  return given.map(([name, value]) => [name, asText(value)]);
}

function asText(value: unknown): string {
  if (value instanceof Date) return value.toISOString();
  return typeof value === "string" ? value : toJson(value);
}

/** Left to itself, JSON would turn these into null or an empty object, and their data would be lost. */
function plain(this: Record<string, unknown>, name: string, value: unknown): unknown {
  const given = this[name]; // `value` has been through `toJSON`
  if (given instanceof ArrayBuffer) return base64(new Uint8Array(given));
  if (ArrayBuffer.isView(given)) return base64(new Uint8Array(given.buffer, given.byteOffset, given.byteLength));
  if (given instanceof Map) return Object.fromEntries(given);
  if (given instanceof Set) return [...given];
  const isLost = given instanceof Date ? value === null : typeof given === "number" && !Number.isFinite(given);
  if (isLost || given instanceof Blob) throw new TypeError(`${name} is ${given}, which cannot be sent as JSON.`);
  return value;
}

function base64(bytes: Uint8Array): string {
  let binary = "";
  for (let start = 0; start < bytes.length; start += BLOCK) {
    binary += String.fromCharCode(...bytes.subarray(start, start + BLOCK));
  }
  return btoa(binary);
}
