export type Json = string | number | boolean | null | Json[] | { [name: string]: Json };
export type Kind = "message" | "fact" | "episode";
export type Mention = "silent" | "on_request" | "never" | "free";

/** Memories have the fields that the HTTP API gives them, and are frozen. */
interface Stored {
  /** Provisional until the server has it. The provisional id goes on working in this client. */
  readonly id: string;
  readonly version: number;
  readonly text: string;
  /** Absent until the server has classified it. */
  readonly sensitivity?: number;
  readonly masked: boolean;
  readonly mention: Mention;
  readonly pinned: boolean;
  readonly agent_id: string | null;
  readonly metadata: { readonly [name: string]: Json };
  readonly occurred_at: string;
  readonly created_at: string;
  readonly updated_at: string;
  readonly expires_at: string | null;
  /** It shows a change that the server does not have. */
  readonly unsent?: boolean;
}

export interface Fact extends Stored {
  readonly kind: "fact";
  readonly about: string;
  readonly key: string;
  readonly value: Json;
  readonly context: string | null;
  readonly origin?: "stated" | "inferred";
  readonly plan_state?: "upcoming" | "changed" | "cancelled" | "done" | "past" | null;
}

/** Values that gave way to another edit, each under its field's name. */
export type Overruled = { readonly at: string; readonly [field: string]: Json };

export interface Message extends Stored {
  readonly kind: "message";
  readonly session_id: string;
  readonly role: string;
  readonly content: string | Json[] | null;
  readonly history?: readonly Overruled[];
}

export interface Line {
  readonly text: string;
  readonly reason: string | null;
  readonly done: boolean;
}

export interface Episode extends Stored {
  readonly kind: "episode";
  readonly title: string;
  readonly goal: string;
  readonly status: "open" | "done";
  readonly decisions: readonly Line[];
  readonly open_questions: readonly Line[];
  readonly todos: readonly Line[];
  readonly history?: readonly Overruled[];
  readonly rejected: readonly Line[];
  readonly pitfalls: readonly Line[];
}

export type Remembered = Fact | Message | Episode;

interface Keeping {
  agent_id?: string | null;
  /** In an update, each member changes on its own, and null removes one. */
  metadata?: { [name: string]: Json };
  pinned?: boolean;
  sensitivity?: 0 | 1 | 2 | 3;
  /** Seconds. */
  ttl?: number | null;
}

export interface NewFact extends Keeping {
  kind?: "fact";
  key: string;
  value: Json;
  about?: string;
  context?: string;
  multi?: boolean;
  mention?: Mention;
  occurred_at?: string;
}

export interface NewMessage extends Keeping {
  kind: "message";
  session_id: string;
  role: "user" | "assistant";
  content: string | Json[];
  occurred_at?: string;
}

export interface Update extends Keeping {
  mention?: Mention;
  about?: string;
  key?: string;
  value?: Json;
  context?: string | null;
  content?: string | Json[];
  title?: string;
  goal?: string;
  status?: "open" | "done";
}

export type Operation =
  | { op: "add" | "replace" | "test"; path: string; value: Json }
  | { op: "remove"; path: string }
  | { op: "move" | "copy"; from: string; path: string };

export interface Fault {
  code: string;
  message: string;
  field: string | null;
}

/** The reply of POST /devices/token, or its error, as your backend got it. */
export type TokenReply = { token: string; user_id: string; person_id: string } | { error: Fault };

/** A field that changed on the server while an edit to it was waiting here. */
export interface Clash {
  path: string;
  base: Json | undefined;
  mine: Json;
  theirs: Json | undefined;
  memory: Remembered;
}

export interface Options {
  userId: string;
  /** The server. By default, the page's own origin. */
  url?: string;
  /** Asks your backend for a device token. Not needed in device-only mode. */
  getToken?: (deviceId: string) => TokenReply | Promise<TokenReply>;
  /** By default, as it was last left, and at first off. */
  deviceOnly?: boolean;
  /** The most that copies of the server's memories may take. 10 MB by default. */
  maxBytes?: number;
  /** The kinds to hold. By default, all. */
  kinds?: Kind[];
  /** Return the value to keep, or undefined to let the last writer win. */
  merge?: (clash: Clash) => Json | undefined | Promise<Json | undefined>;
  /** With false, nothing is sent or pulled until you call `sync`. */
  autoSync?: boolean;
  /** Tells apart several replicas of one person in one browser. */
  name?: string;
}

export interface Status {
  deviceId: string;
  deviceOnly: boolean;
  /** The memory switch. */
  enabled: boolean;
  retentionDays: number | null;
  /** Changes that wait to be sent. */
  unsent: number;
  /** Changes made in device-only mode, which wait for `upload`. */
  local: number;
  refused: number;
  /** Some copies have been dropped to make room. */
  partial: boolean;
  bytes: number;
  /** Why the last contact with the server failed, if it did. */
  failure: MemoryHubError | null;
  closed: boolean;
}

export interface Refusal {
  id: string;
  action: "create" | "edit" | "delete";
  error: Fault;
  fields?: NewFact | NewMessage;
  patch?: Operation[];
}

export interface Events {
  change: CustomEvent<null>;
  conflict: CustomEvent<{ id: string; outcome: "merged" | "lost" | "deleted"; lost: Operation[] }>;
  refused: CustomEvent<Refusal>;
  /** The server took a change, and does not give this device the memory: it may be too sensitive, or not current. */
  unavailable: CustomEvent<{ id: string }>;
  wipe: CustomEvent<{ reason: "erased" | "device_revoked" | "requested" }>;
}

export interface Memory {
  readonly status: Status;
  /** What this device holds, newest first. */
  list(options?: { kinds?: Kind[] }): Remembered[];
  get(id: string): Promise<Remembered | null>;
  /** `complete` is false when copies have been dropped and the server was not asked. */
  search(
    query: string,
    options?: { limit?: number; kinds?: Kind[]; local?: boolean },
  ): Promise<{ results: Remembered[]; complete: boolean }>;

  remember(memory: NewFact): Promise<Fact>;
  remember(memory: NewMessage): Promise<Message>;
  update(id: string, fields: Update): Promise<Remembered>;
  patch(id: string, patch: Operation[]): Promise<Remembered>;
  forget(id: string): Promise<void>;

  setEnabled(on: boolean): Promise<void>;
  /** Deletes what is older, here and on the server. Null keeps everything. */
  setRetention(days: number | null): Promise<void>;
  setDeviceOnly(on: boolean): Promise<void>;
  /** Leaves device-only mode, and sends what was made in it. */
  upload(): Promise<void>;

  /** Changes that the server would not take. They are kept until discarded. */
  refused(): Refusal[];
  retry(id?: string): Promise<void>;
  discard(id?: string): Promise<void>;

  sync(): Promise<void>;
  /** Deletes everything on this device, unsent changes included. For signing out. */
  wipe(): Promise<void>;
  close(): void;

  addEventListener<Type extends keyof Events>(type: Type, listener: (event: Events[Type]) => void): void;
  removeEventListener<Type extends keyof Events>(type: Type, listener: (event: Events[Type]) => void): void;
}

export class MemoryHubError extends Error implements Fault {
  code: string;
  field: string | null;
  /** The HTTP status, or 0 if the server gave none. */
  status: number;
}

export function openMemory(options: Options): Promise<Memory>;
