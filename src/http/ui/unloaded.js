// Says why a page's modules did not load. It is a classic script, which a browser asks for without
// `Origin`, so it arrives even when the gate refuses the page's origin.

addEventListener(
  "error",
  async ({ target }) => {
    if (!(target instanceof HTMLScriptElement)) return;
    // A POST carries `Origin`, as the request for a module does. This one has no route.
    const problem = await fetch("ui", { method: "POST" })
      .then((response) => response.json())
      .catch(() => undefined);
    const notice = document.createElement("p");
    notice.id = "unloaded";
    notice.setAttribute("role", "alert");
    notice.textContent =
      problem?.code === "ORIGIN_NOT_ALLOWED"
        ? `toolgate does not know that it is served at this address. Set public_url to ${new URL(".", location.href)} in its settings.`
        : "This page did not load completely. Reload it.";
    document.querySelector("header")?.after(notice);
  },
  { capture: true },
);
