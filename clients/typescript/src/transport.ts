/** Sends requests, and sends them again when that is safe. */

import { fromJson, toForm, toJson, toPathSegment, toQuery } from "./encoding.js";
import { errorFrom, Unreachable } from "./errors.js";
import type { CallOptions } from "./types.js";

const PASSING = [429, 502, 503, 504];
const LONGEST_PAUSE_MS = 60_000;
const SLOWEST_UPLOAD = 50; // bytes a millisecond
const READING_MS = 120_000; // A document is read and stored before the reply.

export interface Connection {
  url: string;
  apiKey: string;
  timeoutMs: number;
  retries: number;
  fetch: (url: string, init: RequestInit) => Promise<Response>;
}

interface Outgoing {
  url: string;
  method: string;
  headers: Headers;
  body?: string | Blob | FormData;
}

/** One with a name is sent in a form, and any other as the whole body. */
export interface Upload {
  contents: Blob;
  name?: string;
}

type Outcome = { response: Response; text: string } | { failure: unknown };

/** `route` is a method and a path. A write has one idempotency key through all its tries. */
export async function send(
  connection: Connection,
  route: string,
  { signal, ...fields }: CallOptions,
  file?: Upload,
): Promise<unknown> {
  const request = build(connection, route, fields, file);
  for (let tries = 1; ; tries++) {
    signal?.throwIfAborted();
    const outcome = await tryOnce(connection, request, signal);
    if ("failure" in outcome) signal?.throwIfAborted();
    const pause = tries > connection.retries ? null : pauseAfter(tries, outcome);
    if (pause === null) return resultOf(connection, request, outcome);
    await sleep(pause, signal);
  }
}

function build(connection: Connection, route: string, given: CallOptions & { id?: unknown }, file?: Upload): Outgoing {
  const [method = "", template = ""] = route.split(" ");
  const { idempotencyKey, ...fields } = given;
  const url = `${connection.url}/api/v1${template.replace("{id}", () => toPathSegment(fields.id))}`;
  if (template.includes("{id}")) delete fields.id;

  const headers = new Headers({ Authorization: `Bearer ${connection.apiKey}` });
  if (method !== "GET") headers.set("Idempotency-Key", idempotencyKey || crypto.randomUUID());
  if (file?.name !== undefined) return { url, method, headers, body: toForm(fields, file.contents, file.name) };
  if (file) headers.set("Content-Type", "application/octet-stream");
  if (file || method === "GET" || method === "DELETE") {
    return { url: url + toQuery(fields), method, headers, body: file?.contents };
  }
  headers.set("Content-Type", "application/json");
  return { url, method, headers, body: toJson(fields) };
}

async function tryOnce(connection: Connection, { url, ...init }: Outgoing, signal?: AbortSignal): Promise<Outcome> {
  const controller = new AbortController();
  const cancel = () => controller.abort(signal?.reason);
  let timer: ReturnType<typeof setTimeout> | undefined;
  const allowSilence = (milliseconds: number) => {
    clearTimeout(timer);
    timer = setTimeout(() => controller.abort(new DOMException("Timed out.", "TimeoutError")), milliseconds);
  };
  signal?.addEventListener("abort", cancel);
  allowSilence(connection.timeoutMs + timeFor(init.body));
  try {
    const { fetch } = connection; // Some runtimes refuse to have it called as a method.
    const response = await fetch(url, { ...init, redirect: "manual", signal: controller.signal });
    return { response, text: await read(response, () => allowSilence(connection.timeoutMs)) };
  } catch (failure) {
    return { failure };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", cancel);
  }
}

/** `fetch` does not tell how an upload is going, so a file gets time for its size. */
function timeFor(body: Outgoing["body"]): number {
  if (body instanceof FormData) return READING_MS + timeFor(body.get("file") as Blob);
  return body instanceof Blob ? body.size / SLOWEST_UPLOAD : 0;
}

async function read(response: Response, onProgress: () => void): Promise<string> {
  const reader = response.body?.getReader();
  const decoder = new TextDecoder();
  let text = "";
  while (reader) {
    onProgress();
    const { done, value } = await reader.read();
    if (done) break;
    text += decoder.decode(value, { stream: true });
  }
  return text;
}

/** How many milliseconds to wait before another try, or null if there is to be none. */
function pauseAfter(tries: number, outcome: Outcome): number | null {
  if ("response" in outcome) {
    if (!PASSING.includes(outcome.response.status)) return null;
    const asked = retryAfter(outcome.response);
    if (asked !== null) return asked <= LONGEST_PAUSE_MS ? asked : null;
  }
  return Math.min(250 * 2 ** tries, 8_000) * (0.5 + Math.random() / 2);
}

function retryAfter(response: Response): number | null {
  const value = response.headers.get("Retry-After");
  if (!value) return null;
  const milliseconds = Number.isNaN(Number(value)) ? Date.parse(value) - Date.now() : Number(value) * 1_000;
  return Number.isNaN(milliseconds) ? null : Math.max(0, milliseconds);
}

function resultOf(connection: Connection, request: Outgoing, outcome: Outcome): unknown {
  if ("failure" in outcome) {
    const key = request.headers.get("Idempotency-Key") ?? undefined;
    throw new Unreachable(`No reply from ${connection.url} (${outcome.failure}).`, key, { cause: outcome.failure });
  }
  if (outcome.response.status === 204) return null;
  const body = fromJson(outcome.text);
  if (outcome.response.ok && body !== undefined) return body;
  throw errorFrom(outcome.response.status, body);
}

/** Ends early if `signal` aborts. */
function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : milliseconds);
    signal?.addEventListener("abort", wake);
  });
}
