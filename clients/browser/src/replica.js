// What the device holds: copies of the server's memories, and an outbox of changes laid over them.
//
// A change is "local" (made in device-only mode), "queued", "sent" (perhaps received), "done" (received, and
// not yet seen in the feed) or "refused". Only copies are ever dropped to make room.
import { MemoryHubError } from "./errors.js";
import { patched, textOf } from "./patches.js";
import { frozen } from "./store.js";

const DAY = 86_400_000;
const COPY = "copy:";
const CHANGE = "change:";
const DEFAULTS = {
  fact: { about: "self", context: null },
  message: {},
  every: { version: 0, metadata: {}, pinned: false, mention: "silent", masked: false, agent_id: null },
};

export class Replica {
  #store;
  #maxBytes;
  #announce;
  #used = new Map();
  #clock = 0;

  constructor(store, maxBytes, announce) {
    this.#store = store;
    this.#maxBytes = maxBytes;
    this.#announce = announce;
  }

  get state() {
    return this.#store.entries.get("state") ?? {};
  }

  /** The person's switches: as last heard from the server, unless changed here since. */
  get controls() {
    return { paused: false, keep_days: null, ...this.state.controls, ...this.state.wanted };
  }

  get outbox() {
    return this.#under(CHANGE).sort((a, b) => a.number - b.number);
  }

  get copies() {
    return this.#under(COPY);
  }

  get bytes() {
    return this.copies.reduce((sum, { id }) => sum + this.#store.sizeOf(COPY + id), 0);
  }

  copy(id) {
    return this.#store.entries.get(COPY + id);
  }

  /** By id, as the person should see them now. */
  memories(changes = this.outbox) {
    const seen = new Map(this.copies.map((memory) => [memory.id, memory]));
    for (const change of changes.filter(({ state }) => state !== "refused")) {
      const memory = laidOver(seen.get(change.id), change);
      if (memory) seen.set(change.id, frozen(memory));
      else seen.delete(change.id);
    }
    const now = Date.now();
    for (const [id, memory] of seen) if (memory.expires_at && Date.parse(memory.expires_at) <= now) seen.delete(id);
    return seen;
  }

  /** Kept with the next write, since reading should not have to wait for the disk. */
  noteUse(memories) {
    this.#clock = Math.max(Date.now(), this.#clock + 1);
    for (const { id } of memories) this.#used.set(id, this.#clock);
  }

  /** `plan` fills a Draft from entries that are up to date. It is stored whole or not at all. */
  change(plan = (_) => undefined) {
    return this.#store.locked(async () => {
      const draft = new Draft(this.state);
      const result = await plan(draft);
      this.#dropOld(draft);
      this.#keepUse(draft);
      await this.#save(draft);
      return result;
    });
  }

  async #save(draft) {
    let room = this.#maxBytes;
    for (;;) {
      const held = this.#evict(draft, room);
      if (!draft.writes.size) return;
      try {
        await this.#store.write(draft.writes);
        this.#used.clear();
        return this.#announce();
      } catch (error) {
        if (!(error instanceof MemoryHubError && error.code === "store_full" && held)) throw error;
        room = Math.floor(held / 2);
        await this.#makeRoom(draft, room);
      }
    }
  }

  /** In a transaction of its own, because a browser counts what a transaction adds before what it frees. */
  async #makeRoom(draft, room) {
    this.#evict(draft, room);
    const freed = [...draft.writes].filter(([name, value]) => name.startsWith(COPY) && !value);
    await this.#store.write(new Map([...freed, ["state", { ...this.state, partial: true }]])).catch((error) => {
      if (error.code !== "store_full") throw error;
    });
  }

  /** Drops the least recently used copies, and returns the size of those left that could still go. */
  #evict(draft, room) {
    const used = { ...this.#store.entries.get("used"), ...Object.fromEntries(this.#used) };
    const edited = new Set(this.#after(draft, CHANGE).map(({ id }) => id));
    const size = (memory) =>
      draft.writes.has(COPY + memory.id) ? sealedSize(memory) : this.#store.sizeOf(COPY + memory.id);
    const lastUse = (memory) => Math.max(used[memory.id] ?? 0, Date.parse(memory.updated_at));
    const loose = this.#after(draft, COPY).filter(({ id }) => !edited.has(id));
    let total = loose.reduce((sum, memory) => sum + size(memory), 0);
    for (const memory of total > room ? loose.sort((a, b) => lastUse(a) - lastUse(b)) : []) {
      if (total <= room) break;
      total -= size(memory);
      draft.evict(memory.id);
    }
    return total;
  }

  #dropOld(draft) {
    const { keep_days: days } = { ...draft.state.controls, ...draft.state.wanted };
    const now = Date.now();
    const expired = ({ expires_at }) => expires_at && Date.parse(expires_at) <= now;
    const old = (memory) => days && !memory.pinned && Date.parse(memory.updated_at) < now - days * DAY;
    for (const memory of this.#after(draft, COPY)) {
      if (old(memory)) draft.evict(memory.id);
    }
    for (const change of this.#after(draft, CHANGE)) {
      const own = change.action === "create" && change.state === "local" && laidOver(undefined, change);
      if (own && (old(own) || expired(own))) draft.drop(change);
    }
  }

  #keepUse(draft) {
    if (!this.#used.size) return;
    const all = Object.entries({ ...this.#store.entries.get("used"), ...Object.fromEntries(this.#used) });
    const held = ([id]) => (draft.writes.has(COPY + id) ? draft.writes.get(COPY + id) : this.copy(id));
    draft.writes.set("used", Object.fromEntries(all.filter(held)));
  }

  #under(prefix, entries = this.#store.entries) {
    const found = [];
    for (const [name, value] of entries) if (value && name.startsWith(prefix)) found.push(value);
    return found;
  }

  #after(draft, prefix) {
    return this.#under(prefix, new Map([...this.#store.entries, ...draft.writes]));
  }
}

class Draft {
  writes = new Map();

  constructor(state) {
    this.state = state;
  }

  set(members) {
    const state = { ...this.state, ...members };
    if (JSON.stringify(state) !== JSON.stringify(this.state)) this.writes.set("state", (this.state = state));
  }

  hold(memory) {
    this.writes.set(COPY + memory.id, memory);
  }

  release(id) {
    this.writes.set(COPY + id, undefined);
  }

  /** As `release`, but the server still has it. */
  evict(id) {
    this.release(id);
    this.set({ partial: true });
  }

  queue(change) {
    this.set({ changes: (this.state.changes ?? 0) + 1 });
    this.put({ state: this.state.deviceOnly ? "local" : "queued", ...change, number: this.state.changes });
  }

  put(change) {
    this.writes.set(CHANGE + change.number, change);
  }

  drop(change) {
    this.writes.set(CHANGE + change.number, undefined);
  }
}

const created = new WeakMap();

function laidOver(memory, change) {
  if (change.action === "delete") return undefined;
  if (change.action === "edit") return memory && { ...patched(memory, change.patch), unsent: change.state !== "done" };
  if (!memory && !created.has(change)) created.set(change, fromCreate(change));
  return memory ?? created.get(change);
}

function fromCreate({ id, state, fields, edited_at: at }) {
  const expires_at = fields.ttl ? new Date(Date.parse(at) + fields.ttl * 1000).toISOString() : null;
  const times = { occurred_at: at, created_at: at, updated_at: at, expires_at };
  const memory = { ...DEFAULTS.every, ...DEFAULTS[fields.kind], ...times, ...fields, id };
  return { ...memory, text: textOf(memory), unsent: state !== "done" };
}

function sealedSize(memory) {
  return new TextEncoder().encode(JSON.stringify(memory)).length + 16;
}
