import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import vm from "node:vm";

import { EdgeVM } from "@edge-runtime/vm";
import { Conflict, Forbidden, MemoryHub, NotFound, Unauthenticated, Unreachable } from "memoryhub-client";
import type { ChatCompletionMessage } from "openai/resources";

import { admin, hub, serve, someone } from "./setting.js";

const BUSY = { error: { code: "unavailable", message: "Down.", field: null } };

/** A client whose replies come from a list. The last one repeats. */
function scripted(...replies: (() => Response)[]) {
  const sent: Request[] = [];
  const fetch = async (url: string, init: RequestInit) => {
    sent.push(new Request(url, init));
    return replies[Math.min(sent.length, replies.length) - 1]!();
  };
  return { client: new MemoryHub({ fetch }), sent };
}

function busy(status: number, retryAfter: string) {
  return () => Response.json(BUSY, { status, headers: { "Retry-After": retryAfter } });
}

test("a conversation is stored, recalled and forgotten", async () => {
  const ida = someone();
  const reply: ChatCompletionMessage = { role: "assistant", content: "How many hives?", refusal: null };
  await hub.add(ida, "a&b", "I keep bees");
  const added = await hub.add(ida, "a&b", [reply], { wait: true });
  assert.equal((await hub.job(added.job_id!)).status, "done");
  assert.equal((await hub.recall(ida, "bees", { kinds: ["message"] })).results[0]?.text, "I keep bees");
  const { messages } = await hub.context(ida, "a&b");
  assert.deepEqual(messages.map((each) => each.content), ["I keep bees", "How many hives?"]);

  await hub.closeSession(ida, "a&b", { wait: true });
  await hub.forgetMessage(added.messages[0]!.id);
  assert.deepEqual([(await hub.messages(ida, "a&b")).length, (await hub.episodes(ida)).length], [1, 1]);
  await hub.forgetSession(ida, "a&b");
  assert.deepEqual((await admin.export(ida)).messages, []);
});

test("facts are stated, confirmed, edited and erased", async () => {
  const ida = someone();
  const porto = await hub.remember(ida, "city", "Porto", { occurred_at: "2025-01-01", metadata: { n: 1 } });
  assert.ok(porto.outcome !== "paused");
  assert.deepEqual((await hub.facts(ida, { filters: { "metadata.n": 1 } })).map((each) => each.id), [porto.id]);
  const guess = await hub.remember(ida, "city", "Ghent", { origin: "inferred" });
  assert.ok(guess.outcome !== "paused");
  await hub.confirm(guess.id, true);
  assert.deepEqual((await hub.history(guess.id)).map((each) => each.value), ["Porto", "Ghent"]);
  await assert.rejects(hub.editFact(guess.id, { value: "Leeds", version: 99 }), Conflict);
  assert.match(JSON.stringify(await hub.forgetAbout(ida, "Ghent", { preview: true })), /Ghent/);
  await hub.forgetFact(guess.id);
  for (const gone of [guess.id, "../keys", "..", ".", ""]) await assert.rejects(admin.fact(gone), NotFound);

  assert.equal((await hub.redact("请打13912340987")).masked, "请打139****0987");
  assert.match(await admin.portalLink(ida), /\/me\//);
  assert.equal((await admin.request("GET /users/controls", { user_id: ida })).paused, false);
  assert.ok((await admin.request("GET /keys")).results.length);
  assert.ok("signature" in (await admin.erase(ida)));
});

test("a file is uploaded and imported", async () => {
  const ida = someone();
  let report = await hub.importFile(ida, Buffer.from("\ufeffkey,value\r\ncity,杭州\r\n"));
  while (["pending", "running"].includes(report.status)) {
    await sleep(50);
    report = await hub.importStatus(report.id);
  }
  assert.deepEqual((await hub.facts(ida)).map((each) => each.value), ["杭州"]);
});

test("a document is uploaded once, read and forgotten", async () => {
  const ida = someone();
  const file = Buffer.from("# 年假\n\nFive unused days carry over.");
  const options = { metadata: { shelf: 1 }, idempotencyKey: crypto.randomUUID() };
  const { id, format } = await hub.addDocument(ida, "员工手册.md", file, options);
  assert.equal(format, "markdown");
  assert.equal((await hub.addDocument(ida, "员工手册.md", new Blob([file]), options)).id, id);
  assert.deepEqual((await hub.documents(ida)).map((each) => [each.title, each.metadata]), [["员工手册", { shelf: 1 }]]);
  assert.deepEqual((await hub.passages(id)).map((each) => each.document.headings), [["年假"]]);
  await assert.rejects(hub.addDocument(ida, "empty.txt", new Uint8Array()), { code: "empty_file", field: "file" });
  await hub.forgetDocument(id);
  await assert.rejects(hub.document(id), NotFound);
});

test("a refusal names its field, and the types refuse the same", async () => {
  await assert.rejects(hub.recall("ida", "bees", { limit: 0 }), { name: "Invalid", status: 400, field: "limit" });
  // @ts-expect-error
  await assert.rejects(hub.recall("ida", "bees", { top_k: 3 }), { field: "top_k" });
  // @ts-expect-error
  await assert.rejects(hub.request("POST /recall", { query: "bees" }), { field: "user_id" });
  // @ts-expect-error
  await assert.rejects(hub.request("GET /nothing"), NotFound);
  await assert.rejects(hub.erase("ida"), Forbidden);
  await assert.rejects(new MemoryHub({ apiKey: "mh_wrong" }).facts("ida"), Unauthenticated);
});

test("settings are taken as people paste them, and the key is never shown", async () => {
  const key = process.env.MEMORYHUB_API_KEY!;
  const pasted = new MemoryHub({ url: `${process.env.MEMORYHUB_URL}/api/v1/`, apiKey: `${key}\r\n` });
  assert.equal((await pasted.redact("hello")).masked, "hello");
  assert.ok(!inspect(pasted, { showHidden: true, depth: 9 }).includes(key));
  assert.throws(() => new MemoryHub({ url: "localhost:8000" }), /http:\/\//);
  assert.throws(() => new MemoryHub({ apiKey: `Bearer ${key}` }), /apiKey has a space/);
});

test("a write whose reply was lost is made once", async () => {
  const ida = someone();
  let tries = 0;
  const lossy = new MemoryHub({
    fetch: async (url, init) => {
      const response = await fetch(url, init);
      if (++tries === 1) throw new TypeError("fetch failed");
      return response;
    },
  });
  const added = await lossy.add(ida, "main", "Hello there");
  assert.deepEqual([tries, ...(await hub.messages(ida, "main")).map((each) => each.id)], [2, added.messages[0]?.id]);
});

test("retries honour Retry-After, keep their key, and end", async () => {
  const { client, sent } = scripted(busy(429, "0.2"), busy(503, new Date(0).toUTCString()));
  const start = Date.now();
  await assert.rejects(client.add("ida", "main", "Hello", { idempotencyKey: "mine" }), { status: 503 });
  assert.ok(Date.now() - start >= 190);
  assert.deepEqual(sent.map((each) => each.headers.get("Idempotency-Key")), Array(4).fill("mine"));
  assert.doesNotMatch(await sent[0]!.text(), /mine/);
});

test("a long Retry-After, or another server's reply, is an error at once", async () => {
  const page = (status: number) => () => new Response("<html>", { status });
  for (const reply of [busy(503, "3600"), page(404), page(200), page(302)]) {
    const { client, sent } = scripted(reply);
    await assert.rejects(client.fact("x"), { name: "APIError" });
    assert.equal(sent.length, 1);
  }
});

test("silence, before a reply or within it, is Unreachable with the key to repeat", async (t) => {
  for (const start of ["", '{"messages":']) {
    const url = await serve(t, (_, response) => start && response.write(start));
    const failure = await new MemoryHub({ url, timeoutMs: 50, retries: 0 }).add("ida", "main", "Hi").catch((e) => e);
    assert.ok(failure instanceof Unreachable && failure.idempotencyKey);
  }
});

test("a signal ends a call that is waiting to try again", async () => {
  const { client, sent } = scripted(busy(503, "50"));
  await assert.rejects(client.facts("ida", { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
  assert.equal(sent.length, 1);
});

test("a list holds every page, and takes only the cursor from a link", async () => {
  const page = (id: string, next: string | null) => () => Response.json({ results: [{ id }], withheld: 2, next });
  const { client, sent } = scripted(page("a", "http://inside.invalid/facts?cursor=c%2B1"), page("b", null));
  const found = await client.facts("ida");
  assert.deepEqual([found.map((each) => each.id), found.withheld], [["a", "b"], 4]);
  assert.equal(sent[1]?.url, `${process.env.MEMORYHUB_URL}/api/v1/facts?user_id=ida&limit=1000&cursor=c%2B1`);
});

test("bytes go as base64, and what JSON would lose is refused", async () => {
  const { client, sent } = scripted(() => Response.json({}));
  for (const length of [0, 1, 8_191, 8_193, 300_000]) {
    const bytes = Buffer.from(Array.from({ length: length + 1 }, (_, place) => (place * 37) % 256)).subarray(1);
    await client.add("ida", "main", { role: "user", content: [bytes, new Uint8Array(bytes).buffer] });
    assert.deepEqual(JSON.parse(await sent.at(-1)!.text()).messages[0].content, Array(2).fill(bytes.toString("base64")));
  }
  for (const value of [NaN, new Date("soon"), new Blob(["x"])]) {
    await assert.rejects(client.remember("ida", "key", "x", { metadata: { value } }), /cannot be sent as JSON/);
  }
});

test("the client and the middleware run in an edge runtime, with nothing of Node's", async () => {
  const { context } = new EdgeVM();
  const modules = new Map<string, Promise<vm.Module>>();
  const load = (name: string) => {
    const source = readFile(new URL(name, import.meta.resolve("memoryhub-client")), "utf8");
    if (!modules.has(name)) modules.set(name, source.then((code) => new vm.SourceTextModule(code, { context })));
    return modules.get(name)!;
  };
  const [userId, url, apiKey] = [someone(), process.env.MEMORYHUB_URL, process.env.MEMORYHUB_API_KEY];
  const worker = new vm.SourceTextModule(
    `import { MemoryHub } from "./index.js";
     import { memoryMiddleware } from "./middleware.js";
     const { userId, ...settings } = ${JSON.stringify({ userId, url, apiKey })};
     const hub = new MemoryHub(settings);
     await hub.remember(userId, "city", "杭州");
     const params = { prompt: [{ role: "user", content: [{ type: "text", text: "我住在哪里？" }] }] };
     const { prompt } = await memoryMiddleware({ hub, userId, sessionId: "edge" }).transformParams({ params });
     globalThis.seen = typeof process + prompt[0].content;`,
    { context },
  );
  await worker.link(load);
  await worker.evaluate();
  assert.match(context.seen, /^undefined<recalled_memory>.*杭州/s);
});
