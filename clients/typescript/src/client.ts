import { type Connection, send } from "./transport.js";
import type { CallOptions, Fields, Options, Reply, Results, Route, Schemas } from "./types.js";

export interface ClientOptions {
  /** By default MEMORYHUB_URL, or else http://127.0.0.1:8000. */
  url?: string;
  /** By default MEMORYHUB_API_KEY. */
  apiKey?: string;
  /** The silence after which a try is given up. 30,000 by default. */
  timeoutMs?: number;
  /** How many more times a call is tried. 3 by default. */
  retries?: number;
  /** For a proxy or certificates of your own. */
  fetch?: Connection["fetch"];
}

/** A message, as MemoryHub's API or a provider's SDK has it. */
export type Message = Schemas["Turn"] | object;

type Person = "user_id";
type Session = "user_id" | "session_id";
type Paging = "limit" | "cursor";
type ListRoute = "GET /messages" | "GET /facts" | "GET /episodes" | "GET /documents" | "GET /documents/{id}/passages";
type UploadRoute = "POST /imports" | "POST /documents";
type Contents = Blob | Uint8Array | ArrayBuffer;
type Listed<R extends ListRoute> = Results<Reply<R>["results"][number]>;
// The document has one empty type for the routes that take nothing, and it would refuse `CallOptions`.
type Given<R extends Route> = (Fields<R> extends Record<string, never> ? unknown : Fields<R>) & CallOptions;
type Arguments<R extends Route> = {} extends Given<R> ? [fields?: Given<R>] : [fields: Given<R>];

/** Options and replies are those of the HTTP API. One client serves any number of calls at once. */
export class MemoryHub {
  readonly #connection: Connection;

  constructor(options: ClientOptions = {}) {
    this.#connection = connectionOf(options);
  }

  /** Any route under /api/v1, with the same retries and errors. A file goes by `importFile` or `addDocument`. */
  async request<R extends Exclude<Route, UploadRoute>>(route: R, ...[fields]: Arguments<R>): Promise<Reply<R>> {
    return (await send(this.#connection, route, fields ?? {})) as Reply<R>;
  }

  /** Store the user's text, one message or several. */
  add(
    user_id: string,
    session_id: string,
    messages: string | Message | readonly Message[],
    options?: Options<"POST /messages", Session | "messages">,
  ) {
    const turns = typeof messages === "string" ? [{ role: "user", content: messages }] : [messages].flat();
    return this.request("POST /messages", { ...options, user_id, session_id, messages: turns as Schemas["Turn"][] });
  }

  /** The memories that bear on a query, best first. */
  recall(user_id: string, query: string, options?: Options<"POST /recall", Person | "query">) {
    return this.request("POST /recall", { ...options, user_id, query });
  }

  /** Long-term memory as a `prompt`, and the working window as `messages`, within `max_tokens` (2,000). */
  context(user_id: string, session_id: string, options?: Partial<Options<"POST /context", Session>>) {
    const max_tokens = options?.max_tokens ?? 2_000;
    return this.request("POST /context", { ...options, user_id, session_id, max_tokens });
  }

  messages(user_id: string, session_id: string, options?: Options<"GET /messages", Session | Paging>) {
    return this.#everyPage("GET /messages", { ...options, user_id, session_id });
  }

  async forgetMessage(id: string, options?: Options<"DELETE /messages/{id}", "id">): Promise<void> {
    await this.request("DELETE /messages/{id}", { ...options, id });
  }

  /** End the open task, which then gets its episode. */
  closeSession(user_id: string, session_id: string, options?: Options<"POST /sessions/close", Session>) {
    return this.request("POST /sessions/close", { ...options, user_id, session_id });
  }

  async forgetSession(user_id: string, session_id: string, options?: Options<"DELETE /sessions", Session>) {
    await this.request("DELETE /sessions", { ...options, user_id, session_id });
  }

  /** State a fact. `outcome` says how it met the current one. */
  remember(
    user_id: string,
    key: string,
    value: Fields<"POST /facts">["value"],
    options?: Options<"POST /facts", Person | "key" | "value">,
  ) {
    return this.request("POST /facts", { ...options, user_id, key, value });
  }

  facts(user_id: string, options?: Options<"GET /facts", Person | Paging>) {
    return this.#everyPage("GET /facts", { ...options, user_id });
  }

  fact(id: string, options?: Options<"GET /facts/{id}", "id">) {
    return this.request("GET /facts/{id}", { ...options, id });
  }

  /** With `version`, throws `Conflict` if someone else has changed the fact since. */
  editFact(id: string, changes: Options<"PATCH /facts/{id}", "id">) {
    return this.request("PATCH /facts/{id}", { ...changes, id });
  }

  async history(id: string, options?: Options<"GET /facts/{id}/history", "id">): Promise<Results<Schemas["Fact"]>> {
    const { results, withheld = 0 } = await this.request("GET /facts/{id}/history", { ...options, id });
    return Object.assign(results, { withheld });
  }

  /** Pass on the person's answer to a question from `context`. */
  confirm(id: string, accept: boolean, options?: Options<"POST /facts/{id}/confirm", "id" | "accept">) {
    return this.request("POST /facts/{id}/confirm", { ...options, id, accept });
  }

  async forgetFact(id: string, options?: Options<"DELETE /facts/{id}", "id">): Promise<void> {
    await this.request("DELETE /facts/{id}", { ...options, id });
  }

  /** Forget whatever gives a subject away. With `preview`, only list what would go. */
  forgetAbout(user_id: string, subject: string, options?: Options<"POST /users/forget-about", Person | "subject">) {
    return this.request("POST /users/forget-about", { ...options, user_id, subject });
  }

  episodes(user_id: string, options?: Options<"GET /episodes", Person | Paging>) {
    return this.#everyPage("GET /episodes", { ...options, user_id });
  }

  /** Remember a file. Its `name` gives the title, and tells Markdown. The same `external_id` replaces it. */
  async addDocument(
    user_id: string,
    name: string,
    file: Contents,
    options?: Options<"POST /documents", Person | "file">,
  ): Promise<Reply<"POST /documents">> {
    if (!name || typeof name !== "string") throw new TypeError('name must be the file\'s name, such as "notes.md".');
    const fields: CallOptions & { user_id: string } = { ...options, user_id };
    const upload = { contents: blobOf(file), name };
    return (await send(this.#connection, "POST /documents", fields, upload)) as Reply<"POST /documents">;
  }

  documents(user_id: string, options?: Options<"GET /documents", Person | Paging>) {
    return this.#everyPage("GET /documents", { ...options, user_id });
  }

  /** For one in a space, this and the next two need the `user_id` of a member. */
  document(id: string, options?: Options<"GET /documents/{id}", "id">) {
    return this.request("GET /documents/{id}", { ...options, id });
  }

  passages(id: string, options?: Options<"GET /documents/{id}/passages", "id" | Paging>) {
    return this.#everyPage("GET /documents/{id}/passages", { ...options, id });
  }

  async forgetDocument(id: string, options?: Options<"DELETE /documents/{id}", "id">): Promise<void> {
    await this.request("DELETE /documents/{id}", { ...options, id });
  }

  redact(text: string, options?: Options<"POST /redact", "text">) {
    return this.request("POST /redact", { ...options, text });
  }

  job(id: string, options?: CallOptions) {
    return this.request("GET /jobs/{id}", { ...options, id });
  }

  export(user_id: string, options?: Options<"POST /users/export", Person>) {
    return this.request("POST /users/export", { ...options, user_id });
  }

  erase(user_id: string, options?: Options<"POST /users/erase", Person>) {
    return this.request("POST /users/erase", { ...options, user_id });
  }

  /** A single-use link to the person's own pages. */
  async portalLink(user_id: string, options?: Options<"POST /users/portal-link", Person>): Promise<string> {
    return (await this.request("POST /users/portal-link", { ...options, user_id })).url;
  }

  /** Upload a file's contents. In Node, `fs.openAsBlob(path)` gives them without holding them in memory. */
  async importFile(
    user_id: string,
    file: Contents,
    options?: Options<"POST /imports", Person>,
  ): Promise<Reply<"POST /imports">> {
    const fields: Given<"POST /imports"> = { ...options, user_id };
    return (await send(this.#connection, "POST /imports", fields, { contents: blobOf(file) })) as Reply<"POST /imports">;
  }

  importStatus(id: string, options?: CallOptions) {
    return this.request("GET /imports/{id}", { ...options, id });
  }

  async #everyPage<R extends ListRoute>(route: R, fields: Given<R>): Promise<Listed<R>> {
    const found: Listed<R> = Object.assign([], { withheld: 0 });
    let cursor: string | null = null;
    do {
      const query: Given<R> = { ...fields, limit: 1_000, cursor };
      const page = (await send(this.#connection, route, query)) as Reply<ListRoute>;
      found.push(...page.results);
      found.withheld += page.withheld ?? 0;
      // Only the cursor is taken: behind a proxy, the server may not know its own address.
      cursor = page.next ? new URL(page.next).searchParams.get("cursor") : null;
    } while (cursor);
    return found;
  }
}

function blobOf(file: Contents): Blob {
  if (typeof file === "string") throw new TypeError("file must be a Blob or bytes, not a path.");
  return file instanceof Blob ? file : new Blob([file as BlobPart]);
}

function connectionOf(options: ClientOptions): Connection {
  const url = (options.url || setting("MEMORYHUB_URL") || "http://127.0.0.1:8000").trim();
  const apiKey = (options.apiKey || setting("MEMORYHUB_API_KEY") || "").trim();
  if (!/^https?:\/\//.test(url)) throw new TypeError("url must start with http:// or https://.");
  if (!apiKey) throw new TypeError("Give apiKey, or set MEMORYHUB_API_KEY. `memoryhub key create` makes one.");
  if (!/^[!-~]+$/.test(apiKey)) throw new TypeError("apiKey has a space or a character that no key has.");
  return {
    url: url.replace(/\/+$/, "").replace(/\/api\/v1$/, ""),
    apiKey,
    timeoutMs: options.timeoutMs ?? 30_000,
    retries: options.retries ?? 3,
    fetch: options.fetch ?? ((address, init) => fetch(address, init)),
  };
}

/** An edge runtime may have no environment. */
function setting(name: string): string | undefined {
  return (globalThis as { process?: { env?: Record<string, string | undefined> } }).process?.env?.[name];
}
