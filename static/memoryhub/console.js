// The review queue's keyboard. A key presses the control that carries it as data-key.
(() => {
  const one = (selector) => document.querySelector(selector);
  const on = (name, handler) => document.addEventListener(name, handler);
  const rows = () => [...document.querySelectorAll("[data-row]:not([hidden])")];
  const refresh = () => htmx.trigger(document.body, "refresh");
  const dialog = one("#dialog");
  const STEPS = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 };
  const TYPED_IN = "input:not([data-pick], [data-pick-all]), select, textarea";

  let place = 0; // of the current row, which the next one takes when it goes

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

  on("keydown", (event) => {
    const { key, target } = event;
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
    if (!cleared.length || cleared.some((row) => !row.hidden)) {
      dialog.close();
      one("[data-pick-none]")?.click();
    }
    if (!one("[data-clears]")) return refresh();
    for (const row of cleared) row.remove();
    const count = one("#count-queue");
    if (count) count.textContent = detail.waiting;
    if (!one("[data-row]")) return refresh();
    settle(focusIsLost() || Boolean(document.activeElement.closest(".picked-bar")));
  });

  on("htmx:after:settle", ({ target }) => target.id === "content" && settle(focusIsLost()));
  dialog.addEventListener("close", () => settle(focusIsLost()));
  settle(true);
})();
