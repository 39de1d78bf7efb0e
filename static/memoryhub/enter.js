// The token is in the fragment, which no server, log or link preview ever receives.
(() => {
  const form = document.querySelector("#enter");

  function redeem() {
    const token = location.hash.slice(1);
    history.replaceState(null, "", location.pathname + location.search);
    form.hidden = !token;
    document.querySelector("#spent").hidden = Boolean(token);
    form.elements.token.value = token;
    if (token) form.submit();
  }

  addEventListener("hashchange", redeem);
  redeem();
})();
