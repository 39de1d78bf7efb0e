// Behaviour shared by every page. Pages opt in with the attributes that docs/pages.md lists.
(() => {
  const SIGNED_OUT = 4401;
  const CONNECTION_LOST = 1006;
  const REFRESH_GAP_MS = 400;
  const NAVIGATION_MS = 20000;
  const TOAST_MS = 8000;
  const MENU_GAP = 4;
  const one = (selector) => document.querySelector(selector);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const on = (name, handler) => document.addEventListener(name, handler);
  const dialog = one("#dialog");
  const toasts = one("#toasts");

  // ----- Requests -----

  // Signing in to the console in another tab replaces the token that this page was rendered with.
  const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";

  on("htmx:config:request", ({ detail }) => {
    const { headers, body } = detail.ctx.request;
    body.delete("csrfmiddlewaretoken");
    Object.assign(headers, { "X-CSRFToken": csrfToken(), "X-Viewer": document.body.dataset.viewer });
  });

  on("formdata", ({ formData }) => {
    if (formData.has("csrfmiddlewaretoken") && csrfToken()) formData.set("csrfmiddlewaretoken", csrfToken());
  });

  // ----- Fetching the page again -----

  let cooling = false;
  let wanted = false;

  function refresh() {
    wanted = cooling;
    if (cooling) return;
    cooling = true;
    htmx.trigger(document.body, "refresh");
    setTimeout(() => {
      cooling = false;
      if (wanted) refresh();
    }, REFRESH_GAP_MS);
  }

  on("htmx:before:ws:message", refresh);

  // Whatever changed while the socket was down, or the tab hidden, was never announced.
  let wasLive = false;
  on("htmx:after:ws:connection", () => {
    if (wasLive) refresh();
    wasLive = true;
    document.documentElement.dataset.live = "";
  });

  // Signing out and erasing close the socket too, and a reload would cancel their own navigation.
  let submittedAt = -Infinity;
  on("submit", (event) => event.defaultPrevented || (submittedAt = performance.now()));
  on("htmx:ws:close", ({ detail }) => {
    delete document.documentElement.dataset.live;
    const leaving = performance.now() - submittedAt < NAVIGATION_MS;
    if (detail.code === SIGNED_OUT) setTimeout(() => location.reload(), leaving ? NAVIGATION_MS : 0);
    // Each failed attempt to reconnect fetches the page instead, which also notices a missed sign-out.
    if (detail.code === CONNECTION_LOST && !leaving && !document.hidden) refresh();
  });

  // A refresh leaves alone whatever is marked data-dirty.
  on("input", ({ target }) => {
    if (!target.matches("[data-pick], [data-pick-all]")) target.closest("form")?.setAttribute("data-dirty", "");
  });

  // A slider with data-texts says its position in words.
  on("input", ({ target }) => {
    if (!target.dataset.texts) return;
    const text = JSON.parse(target.dataset.texts)[target.value];
    target.setAttribute("aria-valuetext", text);
    one(`#${target.id}-text`).textContent = text;
  });

  on("done", ({ target }) => {
    target.closest?.("form")?.removeAttribute("data-dirty");
    if (dialog.contains(target)) dialog.close();
    if (dialog.contains(target) || target.closest?.(".picked-bar")) pickAll(false);
    refresh();
  });

  // ----- The reader's time zone -----

  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (!document.cookie.split("; ").includes(`zone=${zone}`)) {
    document.cookie = `zone=${zone}; path=/; max-age=31536000; samesite=lax`;
    if (zone !== document.documentElement.dataset.zone) addEventListener("load", () => setTimeout(refresh));
  }

  // ----- Dialogs, toasts and menus -----

  function expireToasts() {
    for (const toast of all(".toast:not(.warn, [data-timed])")) {
      toast.dataset.timed = "";
      const timer = setInterval(() => {
        if (toast.matches(":hover, :focus-within")) return;
        toast.remove();
        clearInterval(timer);
      }, TOAST_MS);
    }
  }

  // Everything outside a modal dialog is inert, so a message about the dialog has to be inside it.
  const placeToasts = () => (dialog.open ? dialog : document.body).append(toasts);

  on("htmx:before:swap", ({ detail }) => {
    if (detail.tasks.some((task) => task.target === dialog)) {
      toasts.replaceChildren();
      document.body.append(toasts);
    }
  });

  on("htmx:after:settle", ({ target }) => {
    if (target === dialog) {
      if (!dialog.open) dialog.showModal();
      placeToasts();
    }
    expireToasts();
    countPicked();
  });

  dialog.addEventListener("close", () => {
    placeToasts();
    if (!dialog.open) dialog.replaceChildren();
  });

  on("htmx:error", ({ detail }) => {
    if (detail.error?.name === "AbortError" || detail.ctx?.sourceEvent?.type === "refresh") return;
    toasts.replaceChildren(one("#unreachable").content.cloneNode(true));
  });

  function closeMenus(except) {
    for (const menu of all(".menu[open]")) {
      if (menu === except) continue;
      menu.open = false;
      if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
    }
  }

  // A menu opens above its button where it would otherwise end off the screen or under a bar along the bottom.
  function keepOnScreen(menu) {
    const items = menu.querySelector(".menu-items");
    items.removeAttribute("style");
    if (!menu.open || menu.closest(".sidebar")) return;
    const bars = all(".nav, .picked-bar").filter((bar) => getComputedStyle(bar).position === "fixed");
    const tops = bars.map((bar) => bar.getBoundingClientRect().top).filter((top) => top > innerHeight / 2);
    const box = items.getBoundingClientRect();
    const above = menu.querySelector("summary").getBoundingClientRect().top - box.height - MENU_GAP;
    const down = box.bottom > Math.min(innerHeight, ...tops) ? Math.max(MENU_GAP, above) - box.top : 0;
    const overhang = Math.max(0, box.right + MENU_GAP - document.documentElement.clientWidth);
    items.style.translate = `${Math.max(0, MENU_GAP - box.left) - overhang}px ${down}px`;
  }

  document.addEventListener("toggle", ({ target }) => target.matches(".menu") && keepOnScreen(target), true);
  on("htmx:after:settle", () => all(".menu[open]").forEach(keepOnScreen));

  function unfold(filters) {
    filters.classList.remove("folded");
    filters.dataset.dirty = "";
    filters.querySelector("select, input:not([type=hidden])").focus();
  }

  on("keydown", ({ key }) => key === "Escape" && closeMenus());

  on("click", async ({ target }) => {
    closeMenus(target.closest(".menu-items .menu-item") ? null : target.closest(".menu"));
    if (target.closest("[data-close]")) dialog.open ? dialog.close() : history.back();
    if (target.closest("[data-dismiss]")) target.closest(".toast").remove();
    if (target.closest("[data-print]")) print();
    if (target.closest("[data-pick-none]")) pickAll(false);
    if (target.closest("[data-unfold]")) unfold(target.closest("form"));
    const copier = target.closest("[data-copy]");
    if (copier) {
      const source = one(copier.dataset.copy);
      getSelection().selectAllChildren(source);
      if (!navigator.clipboard) return;
      await navigator.clipboard.writeText(source.textContent.trim());
      toasts.replaceChildren(one("#copied").content.cloneNode(true));
      expireToasts();
    }
  });

  // A link with data-fill sets those fields of the filters, and keeps whatever else has been typed there.
  on("click", (event) => {
    const link = event.target.closest("a[data-fill]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const filters = one("#filters");
    for (const [name, value] of new URLSearchParams(link.dataset.fill)) filters.elements[name].value = value;
    filters.requestSubmit();
  });

  // ----- Selecting several -----

  function countPicked() {
    const count = all("[data-pick]:checked").length;
    for (const counter of all("[data-picked]")) counter.textContent = count;
  }

  function pickAll(checked) {
    for (const box of all("[data-pick], [data-pick-all]")) box.checked = checked;
    countPicked();
  }

  on("change", ({ target }) => (target.matches("[data-pick-all]") ? pickAll(target.checked) : countPicked()));

  for (const link of all(":is(.chips, .tabs, .nav) [aria-current]")) {
    const row = link.parentElement;
    row.scrollLeft = link.getBoundingClientRect().left - (row.clientWidth - link.clientWidth) / 2;
  }
  expireToasts();
  // A deferred htmx starts on a timer, which may fire after `load`. A key pressed before then would be lost.
  htmx.process(document.body);
})();
