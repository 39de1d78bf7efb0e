// One round of syncing: pull, then push until the outbox is empty, pulling after each batch.
import { same, valueAt } from "./patches.js";

const BATCH_CHANGES = 100;
const BATCH_CHARACTERS = 500_000;
const ALIASES_KEPT = 200;
const FINAL = [400, 403, 413, 422]; // Sending the same again would get the same answer.

export class Exchange {
  #options;
  #replica;
  #server;
  #emit;

  constructor(options, replica, server, emit) {
    this.#options = options;
    this.#replica = replica;
    this.#server = server;
    this.#emit = emit;
  }

  async run() {
    await this.#pull();
    // What was remembered before a pause, or after its end, must reach a server that is not paused.
    if (this.#replica.state.wanted?.paused === false) await this.#pushControls();
    for (let batch; (batch = await this.#nextBatch()).length;) {
      await this.#push(batch);
      await this.#pull();
    }
    if (this.#replica.state.wanted) await this.#pushControls();
  }

  async #pull() {
    for (let more = true; more;) {
      const { cursor } = this.#replica.state;
      const { kinds } = this.#options;
      const query = { ...(cursor && { cursor }), ...(kinds && { kinds: kinds.join() }) };
      const page = await this.#server.call("GET", "/sync", query).catch((error) => {
        if (error.code !== "cursor_expired" || !cursor) throw error;
      });
      const received = this.#replica.outbox.filter(({ state }) => state === "done");
      await this.#replica.change((draft) => (page ? this.#take(draft, page) : this.#startAfresh(draft)));
      more = page?.more ?? true;
      if (!more) this.#announceUnavailable(received);
    }
  }

  /** The server took these changes, and its feed does not give the memory back. */
  #announceUnavailable(received) {
    const ids = (changes) => new Set(changes.map(({ id }) => id));
    const gone = ids(received.filter(({ action, outcome }) => action === "delete" || outcome === "deleted"));
    if (this.#replica.state.partial) return; // Its copy may only have been dropped to make room.
    for (const id of ids(received.filter(({ outcome }) => outcome !== "lost"))) {
      if (!gone.has(id) && !this.#replica.copy(id)) this.#emit("unavailable", { id });
    }
  }

  #take(draft, { changes, cursor, controls, more }) {
    for (const change of changes) change.deleted ? draft.release(change.id) : draft.hold(change);
    draft.set({ cursor, controls });
    for (const change of this.#replica.outbox) if (!more && change.state === "done") draft.drop(change);
  }

  #startAfresh(draft) {
    for (const { id } of this.#replica.copies) draft.release(id);
    draft.set({ cursor: undefined, partial: false });
  }

  async #pushControls() {
    const { wanted } = this.#replica.state;
    const settle = (draft) => same(draft.state.wanted, wanted) && draft.set({ wanted: undefined });
    await this.#server
      .call("PATCH", "/users/controls", { user_id: this.#options.userId, ...wanted })
      .catch(async (error) => {
        if (FINAL.includes(error.status)) await this.#replica.change(settle);
        throw error;
      });
    await this.#replica.change((draft) => {
      draft.set({ controls: { ...draft.state.controls, ...wanted } });
      settle(draft);
    });
    await this.#pull();
  }

  /** Changes that may have arrived already go again unaltered, so that the server knows them. */
  async #nextBatch() {
    const unanswered = this.#replica.outbox.filter(({ state }) => state === "sent");
    if (unanswered.length) return unanswered;
    await this.#applyMergeRule();
    return this.#replica.change((draft) => {
      const outbox = this.#replica.outbox;
      const unborn = new Set(
        outbox.filter(({ action, state }) => action === "create" && state !== "done").map(({ id }) => id),
      );
      const ready = outbox.filter(
        ({ action, state, id }) => state === "queued" && (action === "create" || !unborn.has(id)),
      );
      let size = 0;
      const batch = ready.filter((change, at) => (size += JSON.stringify(change).length) <= BATCH_CHARACTERS || !at);
      const sent = batch.slice(0, BATCH_CHANGES).map((change) => ({ ...change, state: "sent" }));
      sent.forEach((change) => draft.put(change));
      return sent;
    });
  }

  async #push(batch) {
    const [creates, edits, deletes] = ["create", "edit", "delete"].map((action) =>
      batch.filter((each) => each.action === action),
    );
    const lists = {
      creates: creates.map(({ id, edited_at, fields }) => ({ ...fields, id, edited_at })),
      edits: edits.map(({ id, base_version, edited_at, patch }) => ({ id, base_version, edited_at, patch })),
      deletes: deletes.map(({ id }) => id),
    };
    const filled = Object.fromEntries(Object.entries(lists).filter(([, list]) => list.length));
    const body = { device_id: this.#replica.state.deviceId, sent_at: new Date().toISOString(), ...filled };
    try {
      const { results } = await this.#server.call("POST", "/sync", body);
      await this.#settle([...creates, ...edits, ...deletes], results);
    } catch (error) {
      if (!FINAL.includes(error.status) || ["device_revoked", "origin_not_allowed"].includes(error.code)) throw error;
      const { code, message, field } = error;
      if (batch.length === 1) return this.#settle(batch, [{ outcome: "rejected", error: { code, message, field } }]);
      for (const change of batch) await this.#push([change]); // One malformed change must not hold up the rest.
    }
  }

  async #settle(changes, results) {
    const paused = { code: "paused", message: "Memory is paused, so this was not stored.", field: null };
    const errors = results.map((result) => (result.outcome === "paused" ? paused : result.error));
    await this.#replica.change((draft) =>
      changes.forEach((change, at) => {
        if (errors[at]) draft.put({ ...change, state: "refused", error: errors[at] });
        else if (change.action === "create") this.#name(draft, change, results[at]);
        else draft.put({ ...change, state: "done", outcome: results[at].outcome });
      }),
    );
    changes.forEach(({ id, action, patch }, at) => {
      const { outcome, lost } = results[at];
      if (errors[at]) this.#emit("refused", { id, action, error: errors[at] });
      else if (lost) this.#emit("conflict", { id, outcome, lost: lost.map((step) => patch[step]) });
      else if (action === "edit" && outcome === "deleted") this.#emit("conflict", { id, outcome, lost: patch });
    });
  }

  /** The server has given a new memory its id. */
  #name(draft, create, { id, version }) {
    const later = this.#replica.outbox.filter((change) => change.id === create.id && change.action !== "create");
    for (const change of later) draft.put({ ...change, id, base_version: version });
    draft.put({ ...create, id, state: "done" });
    const aliases = [...Object.entries(draft.state.aliases ?? {}), [create.id, id]];
    draft.set({ aliases: Object.fromEntries(aliases.slice(-ALIASES_KEPT)) });
  }

  /** Outside the store's lock, since the application's rule may ask the person, or use the client. */
  async #applyMergeRule() {
    const queued = this.#replica.outbox.filter(({ action, state }) => action === "edit" && state === "queued");
    for (const edit of this.#options.merge ? queued : []) {
      const memory = this.#replica.copy(edit.id);
      if (!memory || memory.version === edit.base_version) continue;
      const merged = [];
      for (const step of edit.patch) merged.push(await this.#merged(memory, edit, step));
      if (merged.some(Boolean)) await this.#replica.change((draft) => this.#rebase(draft, edit, memory, merged));
    }
  }

  async #merged(memory, edit, { op, path, value: mine }) {
    const [base, theirs] = [edit.seen[path], valueAt(memory, path)];
    if (!["add", "replace"].includes(op) || same(base, theirs) || same(mine, theirs)) return undefined;
    const value = await this.#options.merge({ path, base, mine, theirs, memory });
    return value === undefined ? undefined : { op, path, value: JSON.parse(JSON.stringify(value)) };
  }

  /** What the rule settled becomes an edit of the server's version. The rest still goes by its own time. */
  #rebase(draft, edit, memory, merged) {
    const rest = edit.patch.filter((_, at) => !merged[at]);
    if (rest.length) draft.put({ ...edit, patch: rest });
    else draft.drop(edit);
    const patch = merged.filter(Boolean);
    const seen = Object.fromEntries(patch.map(({ path }) => [path, valueAt(memory, path)]));
    draft.queue({ ...edit, patch, seen, base_version: memory.version });
  }
}
