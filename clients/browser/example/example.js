// Drives templates/browser_example.html. The page's words are in its markup, so that they are translated.
import { openMemory } from "../client/memoryhub.js";

const one = (selector, within = document) => within.querySelector(selector);
const page = one("#example").dataset;
const SHOWN = 30;

// Your own backend goes here: it knows who is signed in, and calls POST /devices/token with its API key.
async function getToken(deviceId) {
  const body = new URLSearchParams({ device_id: deviceId, csrfmiddlewaretoken: page.csrf });
  return (await fetch(location.href, { method: "POST", body })).json();
}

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

function drawStatus(status) {
  const state = status.deviceOnly ? "local" : status.failure ? "offline" : status.unsent ? "sending" : "synced";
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
  one("[data-forget]", item).onclick = attempt(() => memory.forget(remembered.id));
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

one("#query").oninput = draw;
one("#add").onsubmit = attempt(async (form) => {
  await memory.remember({ key: "note", value: form.elements.note.value });
  form.reset();
});
one("#enabled").onclick = attempt(() => memory.setEnabled(!memory.status.enabled));
one("#device-only").onclick = attempt(() => memory.setDeviceOnly(!memory.status.deviceOnly));
one("#retention").onchange = attempt(({ value }) =>
  !value || confirm(page.confirmRetention) ? memory.setRetention(Number(value) || null) : draw(),
);
one("#uploading button").onclick = attempt(() => memory.upload());
one("#refusals button").onclick = attempt(() => memory.discard());

memory.addEventListener("change", draw);
memory.addEventListener("wipe", () => {
  one("#replica").remove();
  one("#wiped").hidden = false;
});
draw();
