// Drives templates/browser_example.html. The page's words are in its markup, so that they are translated.
import { openMemory } from "../client/memoryhub.js";

const one = (selector, within = document) => within.querySelector(selector);
const page = one("#example").dataset;
const SHOWN = 30;
const CACHE = "memoryhub-example";

// The cookie is read each time, since signing in to the console replaces it.
async function askBackend(fields) {
  const headers = { "X-CSRFToken": document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "" };
  const response = await fetch(location.href, { method: "POST", headers, body: new URLSearchParams(fields) });
  return response.json().catch(() => ({ error: { code: "no_token", message: page.staleLink } }));
}

// Your own backend goes here: it knows who is signed in, and calls POST /devices/token with its API key.
const getToken = (deviceId) => askBackend({ device_id: deviceId });

const memory = await openMemory({ userId: page.userId, name: page.device, getToken });

let drawing = 0;
async function draw() {
  const [turn, query] = [++drawing, one("#query").value.trim()];
  if (memory.status.closed) return;
  const found = query ? (await memory.search(query, { limit: SHOWN })).results : memory.list({ kinds: ["fact"] });
  if (turn !== drawing) return;
  if (!one("#memories form:not([hidden])")) one("#memories").replaceChildren(...found.map(row));
  one("#nothing").hidden = found.length > 0;
  drawStatus(memory.status);
}

function stateOf({ deviceOnly, failure, unsent }) {
  if (deviceOnly) return "local";
  if (failure) return failure.code === "offline" ? "offline" : "failing";
  return unsent ? "sending" : "synced";
}

function drawStatus(status) {
  const state = stateOf(status);
  one("#failing").hidden = state !== "failing";
  one("#failing code").textContent = status.failure?.message ?? "";
  for (const badge of document.querySelectorAll("[data-state]")) badge.hidden = badge.dataset.state !== state;
  one("#enabled").ariaChecked = String(status.enabled);
  one("#device-only").ariaChecked = String(status.deviceOnly);
  one("#retention").value = status.retentionDays ?? "";
  one("#add fieldset").disabled = !status.enabled;
  one("#uploading").hidden = !status.local;
  one("#refusals").hidden = !status.refused;
  one("#refusals code").textContent = memory.refused()[0]?.error.message ?? "";
}

function row(remembered) {
  const item = one("#row").content.cloneNode(true).firstElementChild;
  const form = one("form", item);
  const toggle = () =>
    [form, one(".text", item), one(".cluster", item)].forEach((part) => (part.hidden = !part.hidden));
  one(".text", item).textContent = remembered.text;
  one(".badge", item).hidden = !remembered.unsent;
  one("[data-edit]", item).hidden = remembered.kind !== "fact";
  one("[data-edit]", item).onclick = () => (toggle(), form.elements.value.select());
  one("[data-forget]", item).onclick = attempt(
    () => confirm(`${remembered.text}\n\n${page.confirmForget}`) && memory.forget(remembered.id),
  );
  form.elements.value.defaultValue = remembered.value ?? "";
  form.onreset = () => (toggle(), draw());
  form.onsubmit = attempt(() => (toggle(), memory.update(remembered.id, { value: form.elements.value.value })));
  return item;
}

function attempt(action) {
  return async (event) => {
    event.preventDefault();
    one("#problem").hidden = true;
    try {
      await action(event.target);
    } catch (error) {
      one("#problem code").textContent = error.message;
      one("#problem").hidden = false;
    }
  };
}

/** Asks again if the server's count has changed while the question was open. */
async function agreesToLimit(days) {
  const question = async () => {
    const reply = memory.status.deviceOnly ? {} : await askBackend({ keep_days: days }).catch(() => ({}));
    return reply.question ?? page.confirmRetention;
  };
  for (let agreed, asked; (asked = await question()) !== agreed; agreed = asked) {
    if (!confirm(asked)) return false;
  }
  return true;
}

/** The page and its files, which hold no memory. offline.js serves them when the server cannot be reached. */
async function keepForOffline() {
  const loaded = performance.getEntriesByType("resource").map(({ name }) => name);
  const files = [...loaded, one(".brand img").src].filter((url) => /\.(js|css|svg)(\?|$)/.test(url));
  await navigator.serviceWorker.register("offline.js", { scope: location.pathname });
  await (await caches.open(CACHE)).addAll([...new Set([location.href, ...files])]);
  await navigator.serviceWorker.ready;
  page.keptOffline = "";
}

one("#query").oninput = draw;
one("#add").onsubmit = attempt(async (form) => {
  await memory.remember({ key: "note", value: form.elements.note.value });
  form.reset();
});
one("#enabled").onclick = attempt(() => memory.setEnabled(!memory.status.enabled));
one("#device-only").onclick = attempt(() => memory.setDeviceOnly(!memory.status.deviceOnly));
one("#retention").onchange = attempt(async ({ value }) =>
  !value || (await agreesToLimit(value)) ? memory.setRetention(Number(value) || null) : draw(),
);
one("#uploading button").onclick = attempt(() => memory.upload());
one("#refusals button").onclick = attempt(() => memory.discard());
for (const notice of [one("#lost"), one("#unavailable")]) one("button", notice).onclick = () => (notice.hidden = true);

memory.addEventListener("change", draw);
memory.addEventListener("unavailable", () => (one("#unavailable").hidden = false));
memory.addEventListener("conflict", ({ detail }) => {
  one("#lost q").textContent = detail.lost.map(({ value }) => value).join(", ");
  one("#lost").hidden = false;
});
memory.addEventListener("wipe", () => {
  caches.delete(CACHE);
  one("#replica").remove();
  one("#wiped").hidden = false;
});
draw();
keepForOffline().catch(() => (one("#online-only").hidden = Boolean(navigator.serviceWorker?.controller)));
