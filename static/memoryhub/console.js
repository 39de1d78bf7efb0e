// The review queue's keyboard. A key presses the control that carries it as data-key.
(() => {
  const one = (selector) => document.querySelector(selector);
  const on = (name, handler) => document.addEventListener(name, handler);
  const rows = () => [...document.querySelectorAll("[data-row]:not([hidden])")];
  const refresh = () => htmx.trigger(document.body, "refresh");
  const dialog = one("#dialog");
  const STEPS = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 };
  const TYPED_IN = "input:not([data-pick], [data-pick-all]), select, textarea";
  const PAUSE_MS = 1000;

  // Of the current row, which the next one takes when it goes. Back returns to the row that was opened.
  let place = rows().findIndex((row) => row.id === history.state?.row);
  if (place < 0) place = history.state?.place ?? 0;

  function settle(focus) {
    const all = rows();
    place = Math.max(0, Math.min(place, all.length - 1));
    all.forEach((row, index) => row.classList.toggle("current", index === place));
    if (focus && !dialog.open) all[place]?.focus();
  }

  const focusIsLost = () => document.activeElement.matches("body, main, [data-row]");

  on("focusin", ({ target }) => {
    const index = rows().indexOf(target.closest("[data-row]"));
    if (index >= 0 && index !== place) {
      place = index;
      settle(false);
    }
  });

  on("click", ({ target }) => {
    const row = target.closest("a")?.closest("[data-row]");
    if (row) history.replaceState({ ...history.state, row: row.id, place: rows().indexOf(row) }, "");
  });

  // ----- What is typed while a dialog is on its way is text for that dialog, and never a shortcut -----

  let awaited = null; // the request, and the keys pressed since it began
  let deafUntil = 0;

  on("htmx:before:request", ({ target, detail }) => {
    const fillsDialog = target.matches('[hx-target="#dialog"]') || dialog.contains(target);
    if (fillsDialog && one("#queue")) awaited = { ctx: detail.ctx, keys: [], opens: !dialog.open };
  });

  on("htmx:finally:request", ({ detail }) => {
    if (detail.ctx !== awaited?.ctx) return;
    const { keys, opens } = awaited;
    awaited = null;
    if (keys.includes("Escape")) dialog.close();
    else if (opens && dialog.open) typeIn(keys);
    else if (opens && keys.length) deafUntil = performance.now() + PAUSE_MS; // It failed, in mid-sentence.
  });

  function typeIn(keys) {
    const field = dialog.querySelector("input[autofocus], textarea[autofocus]");
    if (!field) return;
    for (const key of keys) {
      if (key === "Enter" && !dialog.querySelector(".danger")) return field.form.requestSubmit();
      if (key === "Backspace") field.value = field.value.slice(0, -1);
      if (key.length === 1) field.value += key;
    }
  }

  function holdsBack(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || /^F\d+$/.test(event.key)) return false;
    if (awaited) {
      if (!event.repeat) awaited.keys.push(event.key);
    } else if (performance.now() < deafUntil) {
      deafUntil = performance.now() + PAUSE_MS;
    } else {
      return false;
    }
    event.preventDefault();
    return true;
  }

  // ----- Shortcuts -----

  on("keydown", (event) => {
    const { key, target } = event;
    if (holdsBack(event)) return;
    if (event.ctrlKey || event.metaKey || event.altKey || !/^\w+$/.test(key) || target.matches(TYPED_IN)) return;
    if (!dialog.open && !(rows().length && (focusIsLost() || target.closest("#queue, .picked-bar")))) return;
    if (key in STEPS && !dialog.open) {
      event.preventDefault();
      place += STEPS[key];
      return settle(true);
    }
    const bar = one("[data-pick]:checked") && one(".picked-bar");
    const holders = dialog.open ? [dialog] : [bar, rows()[place]];
    const control = holders.map((holder) => holder?.querySelector(`[data-key="${key}"]`)).find(Boolean);
    // A key that is held down must not approve what nobody has looked at.
    if (control && !event.repeat) {
      event.preventDefault();
      control.click();
    }
  });

  // An approved row goes at once, so that the next key acts on the next row however slow the reply is.
  on("htmx:before:request", ({ target }) => {
    const row = target.matches('[data-key="a"]') && target.closest("[data-row]");
    if (!row) return;
    row.hidden = true;
    row.querySelector("[data-pick]").checked = false;
    settle(true);
  });

  // If it is still there when its request has ended, the approval failed.
  on("htmx:finally:request", ({ target }) => {
    const row = target.closest?.("[data-row][hidden]");
    if (row?.isConnected) {
      row.hidden = false;
      settle(focusIsLost());
    }
  });

  on("cleared", ({ detail }) => {
    const cleared = detail.ids.map((id) => document.getElementById(`m-${id}`)).filter(Boolean);
    const byOneKey = cleared.length && cleared.every((row) => row.hidden);
    if (!byOneKey) {
      dialog.close();
      one("[data-pick-none]")?.click();
    }
    if (!one("[data-clears]")) return refresh();
    for (const row of cleared) row.remove();
    const count = one("#count-queue");
    if (count) count.textContent = detail.waiting;
    // A raised miss may have taken other rows of the batch with it.
    if (!one("[data-row]") || (!byOneKey && one('[data-clears="checks"]'))) return refresh();
    settle(focusIsLost() || Boolean(document.activeElement.closest(".picked-bar")));
  });

  on("htmx:after:settle", ({ target }) => target.id === "content" && settle(focusIsLost()));
  dialog.addEventListener("close", () => settle(focusIsLost()));
  settle(true);
})();
