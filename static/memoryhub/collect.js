// The token is in the fragment, which no server receives. It takes a click, so a mail scanner does not spend it.
(() => {
  const form = document.querySelector("#collect");

  function offer() {
    form.hidden = !location.hash;
    document.querySelector("#spent").hidden = !form.hidden;
    document.querySelector("#started").hidden = true;
    form.querySelector("button").disabled = false;
    form.elements.token.value = location.hash.slice(1);
    // Choosing a language or a theme reloads the page, and its redirect keeps the fragment of the action.
    for (const choice of document.querySelectorAll("footer form")) {
      choice.action = choice.action.split("#")[0] + location.hash;
    }
  }

  // A second click would cancel the download that has spent the link.
  form.addEventListener("submit", () => {
    form.querySelector("button").disabled = true;
    document.querySelector("#started").hidden = false;
  });

  // Without this, the reply to a spent link would keep the fragment, and offer the download again.
  form.action = `${location.pathname}#`;
  addEventListener("hashchange", offer);
  offer();
})();
