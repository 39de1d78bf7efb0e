// Turns what the person does into entries of the outbox. Each function fills a draft of `Replica.change`.
import { MemoryHubError } from "./errors.js";
import { patched, valueAt } from "./patches.js";

const LARGEST = 4 * 2 ** 20; // The server takes 5 MB in one request.
const isUnsentCreate = ({ action, state }) => action === "create" && ["local", "queued", "refused"].includes(state);

/** Returns its provisional id. */
export function create(replica, draft, given) {
  if (replica.controls.paused) throw new MemoryHubError("paused", "Memory is switched off.");
  const fields = { kind: "fact", ...sendable(given) };
  for (const field of fields.kind === "message" ? ["session_id", "role"] : ["key", "value"]) {
    if ([undefined, null, ""].includes(fields[field]))
      throw new MemoryHubError("invalid", `${field} is required.`, { field });
  }
  const id = `new-${crypto.randomUUID()}`;
  draft.queue({ action: "create", id, fields, edited_at: new Date().toISOString() });
  return id;
}

export function edit(replica, draft, id, given) {
  const [patch, own] = [sendable(given), replica.outbox.filter((change) => change.id === id)];
  const unsent = own.find(isUnsentCreate);
  // Folded in, so that an earlier wording never leaves the device.
  if (unsent && (unsent.state === "local" || !draft.state.deviceOnly)) {
    const { text, ...fields } = patched({ metadata: {}, ...unsent.fields }, patch);
    return draft.put({ ...unsent, fields: sendable(fields) });
  }
  const base = replica.memories(own.filter(({ state }) => ["sent", "done"].includes(state))).get(id);
  const seen = Object.fromEntries(patch.map(({ path }) => [path, valueAt(base, path)]));
  draft.queue({
    action: "edit",
    id,
    patch,
    seen,
    base_version: base?.version ?? 0,
    edited_at: new Date().toISOString(),
  });
}

export function forget(replica, draft, id) {
  const own = replica.outbox.filter((change) => change.id === id);
  own.filter(({ state }) => ["local", "queued", "refused"].includes(state)).forEach((change) => draft.drop(change));
  if (own.some(isUnsentCreate)) return;
  // It carries only an id, so it waits for no upload.
  draft.queue({ action: "delete", id, state: "queued" });
}

function sendable(value) {
  const text = JSON.stringify(value);
  if (new TextEncoder().encode(text).length > LARGEST)
    throw new MemoryHubError("too_large", "A change holds at most 4 MB.");
  return JSON.parse(text);
}
