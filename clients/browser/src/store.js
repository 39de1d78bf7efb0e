// A map in IndexedDB whose values are encrypted, under a key that scripts can use and cannot read.
import { MemoryHubError } from "./errors.js";

const FORMAT = 1;
const encode = (text) => new TextEncoder().encode(text);

export class Store {
  /** Every entry, decrypted. Values are frozen: change one by writing another. */
  entries = new Map();
  #nonces = new Map();
  #sizes = new Map();
  #generation;
  #database;
  #key;

  /** `onGone` is called when another tab deletes the store. */
  static async open(name, onGone) {
    const store = new Store();
    const opening = indexedDB.open(name, FORMAT);
    opening.onupgradeneeded = () => ["entries", "own"].forEach((each) => opening.result.createObjectStore(each));
    store.#database = await settled(opening);
    store.#database.onversionchange = () => (store.close(), onGone());
    await navigator.locks.request(`${name}:write`, async () => {
      store.#key = (await store.#own("key")) ?? (await store.#newKey());
      await store.#refresh();
    });
    return store;
  }

  sizeOf(name) {
    return this.#sizes.get(name) ?? 0;
  }

  /** Run `work` with no other writer in any tab, on entries that are up to date. */
  locked(work = () => undefined) {
    return navigator.locks.request(`${this.#database.name}:write`, async () => {
      await this.#refresh();
      return work();
    });
  }

  /** Inside `locked`. All or nothing; `undefined` deletes. */
  async write(changes) {
    const sealed = await Promise.all([...changes].map(async ([name, value]) => [name, await this.#seal(name, value)]));
    const generation = crypto.randomUUID();
    await this.#commit((entries, own) => {
      for (const [name, envelope] of sealed) envelope ? entries.put(envelope, name) : entries.delete(name);
      own.put(generation, "generation");
    });
    this.#generation = generation;
    for (const [name, envelope] of sealed) this.#hold(name, envelope, changes.get(name));
  }

  close() {
    this.#database.close();
    this.entries.clear();
  }

  /** The key goes first: another tab can delay the deletion, and cannot delay this. */
  async destroy() {
    await this.locked(() => this.#commit((entries, own) => (own.clear(), entries.clear())));
    this.close();
    await settled(indexedDB.deleteDatabase(this.#database.name));
  }

  async #refresh() {
    const generation = await this.#own("generation");
    if (this.#generation && !generation) throw new MemoryHubError("closed", "The replica has been wiped.");
    if (generation === this.#generation) return;
    const table = this.#database.transaction("entries").objectStore("entries");
    const [names, envelopes] = await Promise.all([settled(table.getAllKeys()), settled(table.getAll())]);
    const stored = new Map(names.map((name, at) => [name, envelopes[at]]));
    const fresh = [...stored].filter(([name, { iv }]) => this.#nonces.get(name) !== iv.join());
    const values = await Promise.all(fresh.map(([name, envelope]) => this.#unseal(name, envelope)));
    for (const name of this.entries.keys()) if (!stored.has(name)) this.#hold(name);
    fresh.forEach(([name, envelope], at) => this.#hold(name, envelope, values[at]));
    this.#generation = generation;
  }

  #hold(name, envelope, value) {
    if (!envelope) return [this.entries, this.#nonces, this.#sizes].forEach((map) => map.delete(name));
    this.entries.set(name, frozen(value));
    this.#nonces.set(name, envelope.iv.join());
    this.#sizes.set(name, envelope.data.byteLength);
  }

  async #seal(name, value) {
    if (value === undefined) return undefined;
    const iv = crypto.getRandomValues(new Uint8Array(12));
    return { iv, data: await crypto.subtle.encrypt(cipher(name, iv), this.#key, encode(JSON.stringify(value))) };
  }

  async #unseal(name, { iv, data }) {
    const plain = await crypto.subtle.decrypt(cipher(name, iv), this.#key, data).catch((cause) => {
      throw new MemoryHubError("store_damaged", "The replica cannot be decrypted. Clear this site's data.", { cause });
    });
    return JSON.parse(new TextDecoder().decode(plain));
  }

  async #newKey() {
    const key = await crypto.subtle.generateKey({ name: "AES-GCM", length: 256 }, false, ["encrypt", "decrypt"]);
    await this.#commit((_, own) => own.put(key, "key"));
    return key;
  }

  #own(name) {
    return settled(this.#database.transaction("own").objectStore("own").get(name));
  }

  #commit(fill) {
    return new Promise((resolve, reject) => {
      const transaction = this.#database.transaction(["entries", "own"], "readwrite", { durability: "strict" });
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(failure(transaction.error));
      fill(transaction.objectStore("entries"), transaction.objectStore("own"));
    });
  }
}

/** An entry moved under another name does not decrypt. */
function cipher(name, iv) {
  return { name: "AES-GCM", iv, additionalData: encode(`${FORMAT}|${name}`) };
}

function settled(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(failure(request.error));
  });
}

function failure(cause) {
  return cause?.name === "QuotaExceededError"
    ? new MemoryHubError(
        "store_full",
        "The browser has no room left, so this was not saved. Nothing unsent was dropped.",
        { cause },
      )
    : new MemoryHubError("store_failed", `The browser's store failed: ${cause?.name}.`, { cause });
}

export function frozen(value) {
  if (value && typeof value === "object" && !Object.isFrozen(value))
    Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}
