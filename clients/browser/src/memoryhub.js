// One person's memory in the browser. memoryhub.d.ts describes what is public.
import * as changes from "./changes.js";
import { MemoryHubError } from "./errors.js";
import { Exchange } from "./exchange.js";
import { Live } from "./live.js";
import { checkPatch, patchFor } from "./patches.js";
import { Replica } from "./replica.js";
import { rank } from "./search.js";
import { Server, WIPING } from "./server.js";
import { Store } from "./store.js";

export { MemoryHubError };

const MAX_BYTES = 10 * 2 ** 20;
const FUSION = 10; // in reciprocal-rank fusion: how slowly a place's worth falls

export async function openMemory(given) {
  const options = { maxBytes: MAX_BYTES, autoSync: true, name: "", ...given };
  options.url = new URL(options.url ?? "/", location.href).href.replace(/\/$/, "");
  if (!options.userId) throw new MemoryHubError("invalid", "userId is required.", { field: "userId" });
  if (!globalThis.isSecureContext) throw new MemoryHubError("insecure", "The replica needs HTTPS, or localhost.");
  const identity = new TextEncoder().encode(JSON.stringify([options.url, options.userId, options.name]));
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", identity));
  return Memory.open(`memoryhub-${btoa(String.fromCharCode(...digest.slice(0, 12)))}`, options);
}

class Memory extends EventTarget {
  #name;
  #options;
  #store;
  #replica;
  #server;
  #exchange;
  #tabs;
  #live;
  #nextSync;
  #failure = null;
  #closed = false;

  static async open(name, options) {
    const memory = new Memory();
    await memory.#open(name, options);
    return memory;
  }

  get status() {
    const { deviceId = "", deviceOnly = false, partial = false } = this.#replica.state;
    const { paused, keep_days: retentionDays } = this.#replica.controls;
    const count = (...states) => this.#replica.outbox.filter(({ state }) => states.includes(state)).length;
    const counts = { unsent: count("queued", "sent"), local: count("local"), refused: count("refused") };
    const standing = { closed: this.#closed, failure: this.#failure, bytes: this.#replica.bytes };
    return { deviceId, deviceOnly, partial, enabled: !paused, retentionDays, ...counts, ...standing };
  }

  list({ kinds } = {}) {
    this.#refuseIfClosed();
    return this.#held(kinds).sort((a, b) => Date.parse(b.occurred_at) - Date.parse(a.occurred_at));
  }

  async get(given) {
    this.#refuseIfClosed();
    const id = this.#idOf(given);
    const known = this.#replica.outbox.some((change) => change.id === id && change.action !== "edit");
    const memory = this.#replica.memories().get(id) ?? (!known && this.#lacksSome() ? await this.#fetch(id) : null);
    this.#replica.noteUse(memory ? [memory] : []);
    return memory;
  }

  async search(query, { limit = 10, kinds, local = false } = {}) {
    this.#refuseIfClosed();
    const own = rank(this.#held(kinds), query).slice(0, limit);
    const asks = !local && query.trim() && this.#lacksSome();
    const remote = asks ? await this.#recall(query, limit, kinds) : null;
    const results = remote ? fused(own, remote).slice(0, limit) : own;
    this.#replica.noteUse(results);
    return { results, complete: Boolean(remote) || !this.#replica.state.partial };
  }

  async remember(fields) {
    const id = await this.#change((draft) => changes.create(this.#replica, draft, fields));
    return this.#replica.memories().get(this.#idOf(id));
  }

  async update(id, fields) {
    return this.patch(id, patchFor(await this.#existing(id), fields));
  }

  async patch(id, patch) {
    checkPatch(patch);
    await this.#existing(id);
    if (patch.length) await this.#change((draft) => changes.edit(this.#replica, draft, this.#idOf(id), patch));
    return this.#replica.memories().get(this.#idOf(id));
  }

  async forget(id) {
    await this.#change((draft) => changes.forget(this.#replica, draft, this.#idOf(id)));
  }

  async setEnabled(on) {
    await this.#want({ paused: !on });
  }

  async setRetention(days) {
    if (days !== null && !(Number.isInteger(days) && days >= 1 && days <= 36_500)) {
      throw new MemoryHubError("invalid", "days must be a whole number from 1 to 36,500, or null.", { field: "days" });
    }
    await this.#want({ keep_days: days });
  }

  async setDeviceOnly(on) {
    await this.#change((draft) => draft.set({ deviceOnly: this.#mustBeDeviceOnly(on) }));
  }

  async upload() {
    await this.#change((draft) => {
      draft.set({ deviceOnly: this.#mustBeDeviceOnly(false) });
      this.#inState("local").forEach((change) => draft.put({ ...change, state: "queued" }));
    });
    await this.sync();
  }

  refused() {
    return this.#inState("refused").map(({ id, action, fields, patch, error }) => ({
      id,
      action,
      fields,
      patch,
      error,
    }));
  }

  async retry(id) {
    await this.#change((draft) =>
      this.#inState("refused", id).forEach((change) => draft.put({ ...change, state: "queued" })),
    );
  }

  async discard(id) {
    await this.#change((draft) => this.#inState("refused", id).forEach((change) => draft.drop(change)));
  }

  /** Calls made while a round is waiting to start share it. */
  async sync() {
    this.#refuseIfClosed();
    this.#nextSync ??= this.#withServer(async () => {
      this.#nextSync = undefined;
      await this.#store.locked();
      if (!this.#replica.state.deviceOnly) await this.#exchange.run();
    });
    return this.#nextSync;
  }

  async wipe(reason = "requested") {
    if (this.#closed) return;
    this.#tabs.postMessage({ wiped: reason });
    this.#stop();
    await this.#store.destroy();
    this.#emit("wipe", { reason });
  }

  close() {
    if (this.#closed) return;
    this.#stop();
    this.#store.close();
  }

  async #open(name, options) {
    [this.#name, this.#options] = [name, options];
    this.#live = new Live(
      () =>
        this.sync().then(
          () => !this.#replica.state.deviceOnly,
          () => false,
        ),
      () => this.#server.listen(),
    );
    this.#store = await Store.open(name, () => this.#wipedElsewhere("requested"));
    this.#tabs = new BroadcastChannel(name);
    this.#tabs.onmessage = ({ data }) => (data.wiped ? this.#wipedElsewhere(data.wiped) : this.#changedElsewhere());
    this.#replica = new Replica(this.#store, options.maxBytes, () => this.#changedHere());
    this.#server = new Server(options, this.#replica);
    this.#exchange = new Exchange(options, this.#replica, this.#server, (type, detail) => this.#emit(type, detail));
    await this.#replica
      .change((draft) => {
        const deviceOnly = this.#mustBeDeviceOnly(options.deviceOnly ?? draft.state.deviceOnly ?? false);
        draft.set({ deviceId: draft.state.deviceId ?? crypto.randomUUID(), deviceOnly });
      })
      .catch((error) => {
        this.close();
        throw error;
      });
    this.#followMode();
  }

  #mustBeDeviceOnly(wanted) {
    if (wanted || this.#options.getToken) return Boolean(wanted);
    throw new MemoryHubError("invalid", "getToken is required, except in device-only mode.", { field: "getToken" });
  }

  async #change(plan) {
    this.#refuseIfClosed();
    const result = await this.#replica.change(plan);
    // The only copy is here, so the browser is asked not to clear it when the disk runs low.
    if (this.#replica.state.deviceOnly) navigator.storage?.persist?.();
    this.#live.now();
    this.#followMode();
    return result;
  }

  #want(controls) {
    return this.#change((draft) => draft.set({ wanted: { ...draft.state.wanted, ...controls } }));
  }

  #followMode() {
    if (this.#options.autoSync && !this.#closed && !this.#replica.state.deviceOnly) this.#live.start();
    else this.#live.stop();
  }

  /** One tab at a time, so that a copy fetched on its own cannot land after the feed has removed it. */
  #withServer(work) {
    return navigator.locks.request(`${this.#name}:sync`, async () => {
      try {
        this.#refuseIfClosed();
        const result = await work();
        this.#noteFailure(null);
        return result;
      } catch (error) {
        if (WIPING.includes(error.code)) await this.wipe(error.code);
        this.#noteFailure(error);
        throw error;
      }
    });
  }

  #fetch(id) {
    return this.#withServer(async () => {
      const reply = await this.#server.call("GET", `/sync/${encodeURIComponent(id)}`).catch((error) => {
        if (error.status !== 404 && error.code !== "withheld") throw error;
      });
      if (!reply) return null;
      this.#replica.noteUse([reply.memory]);
      const followed = this.#options.kinds?.includes(reply.memory.kind) ?? true;
      if (followed) await this.#replica.change((draft) => draft.hold(reply.memory));
      return this.#replica.memories().get(id) ?? reply.memory;
    });
  }

  /** Null when the server cannot be reached. */
  async #recall(query, limit, kinds) {
    const asked = {
      user_id: this.#options.userId,
      query,
      limit: Math.min(limit, 100),
      kinds: kinds ?? this.#options.kinds,
    };
    try {
      const { results } = await this.#withServer(() => this.#server.call("POST", "/recall", asked));
      return (await Promise.all(results.map(({ id }) => this.get(id)))).filter(Boolean);
    } catch (error) {
      if (error.code === "offline" || error.status === 429 || error.status >= 500) return null;
      throw error;
    }
  }

  async #existing(id) {
    const memory = await this.get(id);
    if (!memory) throw new MemoryHubError("not_found", "There is no such memory.", { field: "id" });
    return memory;
  }

  #held(kinds) {
    return [...this.#replica.memories().values()].filter(({ kind }) => !kinds || kinds.includes(kind));
  }

  #lacksSome() {
    return this.#replica.state.partial && !this.#replica.state.deviceOnly;
  }

  #inState(wanted, id) {
    return this.#replica.outbox.filter((change) => change.state === wanted && (!id || change.id === this.#idOf(id)));
  }

  #idOf(id) {
    const { aliases = {} } = this.#replica.state;
    return Object.hasOwn(aliases, id) ? aliases[id] : id;
  }

  #changedHere() {
    if (this.#closed) return;
    this.#tabs.postMessage({});
    this.#emit("change");
  }

  async #changedElsewhere() {
    await this.#store.locked().catch((error) => this.#closed || this.#noteFailure(error));
    if (this.#closed) return;
    this.#followMode();
    this.#emit("change");
  }

  #wipedElsewhere(reason) {
    if (this.#closed) return;
    this.close();
    this.#emit("wipe", { reason });
  }

  #noteFailure(error) {
    const changed = Boolean(error) !== Boolean(this.#failure) || error?.code !== this.#failure?.code;
    this.#failure = error;
    if (changed && !this.#closed) this.#emit("change");
  }

  #stop() {
    this.#closed = true;
    this.#live.stop();
    this.#tabs.close();
  }

  #refuseIfClosed() {
    if (this.#closed) throw new MemoryHubError("closed", "The replica has been closed or wiped.");
  }

  #emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}

function fused(...lists) {
  const scored = new Map();
  for (const list of lists) {
    list.forEach((memory, at) =>
      scored.set(memory.id, { memory, score: (scored.get(memory.id)?.score ?? 0) + 1 / (FUSION + at) }),
    );
  }
  return [...scored.values()].sort((a, b) => b.score - a.score).map(({ memory }) => memory);
}
