// What a memory looks like with edits that the server has not seen yet. The server applies the real ones.
import { MemoryHubError } from "./errors.js";

const LISTS = ["decisions", "open_questions", "todos", "rejected", "pitfalls"];
const WORDED = ["about", "key", "value", "context", "content", "title", "goal", ...LISTS];

const pointer = (...names) => names.map((name) => `/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
const namesIn = (path) =>
  path
    .split("/")
    .slice(1)
    .map((name) => name.replaceAll("~1", "/").replaceAll("~0", "~"));
const member = (holder, name) => (holder && Object.hasOwn(Object(holder), name) ? holder[name] : undefined);

export const valueAt = (memory, path) => namesIn(path).reduce(member, memory);
export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** Members of `metadata` change one by one, so that they merge; null removes one. */
export function patchFor(memory, { metadata = {}, ...fields }) {
  const members = Object.entries(metadata ?? {}).filter(
    ([name, value]) => value !== null || member(memory.metadata, name) !== undefined,
  );
  return [
    ...Object.entries(fields).map(([name, value]) => ({ op: "replace", path: pointer(name), value })),
    ...members.map(([name, value]) => ({
      path: pointer("metadata", name),
      ...(value === null ? { op: "remove" } : { op: "add", value }),
    })),
  ];
}

/** A copy with the patch applied. An operation that no longer fits is left for the server to judge. */
export function patched(memory, patch) {
  const copy = structuredClone(memory);
  for (const { op, path, from, value } of patch) {
    const carried = structuredClone(from ? valueAt(copy, from) : value);
    if (op === "move") change(copy, "remove", from);
    if (op !== "test") change(copy, from ? "add" : op, path, carried);
  }
  if (WORDED.some((name) => !same(copy[name], memory[name]))) copy.text = textOf(copy);
  return copy;
}

export function checkPatch(patch) {
  const usable = (step) => typeof step?.op === "string" && typeof step.path === "string" && step.path.startsWith("/");
  if (!Array.isArray(patch) || !patch.every(usable)) {
    throw new MemoryHubError("invalid", "A patch is a list of JSON Patch operations.", { field: "patch" });
  }
}

/** Stands in for the server's own wording until that arrives. */
export function textOf(memory) {
  if (memory.kind === "fact") {
    const value = typeof memory.value === "string" ? memory.value : JSON.stringify(memory.value);
    const about = [memory.about === "self" ? "" : memory.about, String(memory.key).replaceAll("_", " ")];
    return `${about.filter(Boolean).join(", ")}: ${value}${memory.context ? ` (${memory.context})` : ""}`;
  }
  const lines =
    memory.kind === "message" ? [memory.content] : [memory.title, memory.goal, ...LISTS.map((name) => memory[name])];
  return lines
    .flat()
    .map((line) => line?.text ?? line)
    .filter((line) => line && typeof line === "string")
    .join("\n");
}

function change(memory, op, path, value) {
  const names = namesIn(path);
  const last = names.pop();
  const holder = names.reduce(member, memory);
  if (Array.isArray(holder)) {
    holder.splice(
      last === "-" ? holder.length : Number(last),
      op === "add" ? 0 : 1,
      ...(op === "remove" ? [] : [value]),
    );
  } else if (holder && typeof holder === "object") {
    if (op === "remove") delete holder[last];
    else Object.defineProperty(holder, last, { value, enumerable: true, writable: true, configurable: true });
  }
}
