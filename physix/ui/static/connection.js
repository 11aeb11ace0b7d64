// Keeps the page in step with what the server holds for this tab. It loads first. See ui/sessions.py.
(() => {
  const update = (props) => ({ __type__: "update", ...props });
  const RETRY_MS = 400;
  const SILENCE_MS = 15_000;

  // Session storage is the tab's own, and outlasts a reload. It can be barred, as in some iframes.

  function keep(name, value) {
    try {
      sessionStorage.setItem(`physix ${name}`, JSON.stringify(value));
    } catch {}
  }

  function recalled(name) {
    try {
      const stored = sessionStorage.getItem(`physix ${name}`);
      if (stored) return JSON.parse(stored);
    } catch {}
  }

  const kept = (names) =>
    names.map(recalled).map((value) => update(value === undefined ? {} : { value }));

  // Gradio's own event would also report the first tab, as the page loads.
  document.addEventListener("click", ({ target }) => {
    if (target.dataset.tabId) keep("tab", target.dataset.tabId);
  });

  const keptTab = () => update(recalled("tab") ? { selected: recalled("tab") } : {});

  const hex = (byte) => byte.toString(16).padStart(2, "0");
  const isReturning = recalled("visitor") !== undefined;
  const visitor =
    recalled("visitor") ?? [...crypto.getRandomValues(new Uint8Array(16))].map(hex).join("");
  keep("visitor", visitor);

  // Edits wait in `pending` until the relay's listener hands them to Gradio, one batch at a time:
  // Gradio applies updates in no fixed order, and a button shown and then hidden could stay.

  const latest = {};
  let pending = {};
  let trigger, applying;
  let seen = 0;

  function receive({ version, edits }) {
    for (const [id, prop, value, keptLength] of edits) {
      const key = `${id} ${prop}`;
      // Of a text, only the end that has changed is sent.
      latest[key] = keptLength ? latest[key].slice(0, keptLength) + value : value;
      pending[id] ??= {};
      pending[id][prop] = latest[key];
    }
    seen = version;
    relay();
  }

  function relay() {
    if (!trigger || applying || !Object.keys(pending).length) return;
    applying = true;
    trigger();
  }

  function setUpRelay(triggerListener) {
    trigger = triggerListener;
    relay();
  }

  function applied() {
    applying = false;
    relay();
  }

  // A file option that is being typed is not overwritten, since the edit answers an older request.
  let typingIn = null;
  document.addEventListener("input", ({ target }) => (typingIn = target));
  for (const done of ["focusout", "change"]) document.addEventListener(done, () => (typingIn = null));

  function edited(ids) {
    const block = typingIn?.closest(".px-choices") && typingIn.closest("[id^=component-]");
    if (block) delete pending[block.id.replace("component-", "")]?.value;
    const updates = ids.map((id) => update(pending[id]));
    pending = {};
    return updates;
  }

  // A restarted server has lost this page's work, and may number its components otherwise.
  let stale = false;

  function askForReload(why) {
    if (stale) return;
    stale = true;
    const banner = Object.assign(document.createElement("button"), {
      className: "px-restarted",
      textContent: `${why} Press here to reload the page.`,
      onclick: () => location.reload(),
    });
    document.body.append(banner);
    document.body.classList.remove("px-offline");
    for (const button of document.querySelectorAll(".px-buttons button, .px-back")) button.disabled = true;
  }

  function noteRestart() {
    askForReload("PhysiX has restarted, and any run has stopped.");
    for (const phase of document.querySelectorAll(".px-phase:not(.px-done, .px-converged)")) {
      Object.assign(phase, { className: "px-phase px-error", textContent: "stopped" });
      phase.closest(".px-status, .px-panel")?.querySelector(".px-activity")?.remove();
    }
  }

  // Once one of Gradio's requests fails, it drops every later event, and reloads the page as soon as
  // the server answers. So a request waits here until this launch of the server is in reach.
  const plainFetch = window.fetch.bind(window);
  const pause = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  const never = new Promise(() => {});
  let attachments = 0;

  async function patientFetch(resource, options) {
    while (!stale) {
      if (!document.body.classList.contains("px-offline")) {
        const before = attachments;
        try {
          return await plainFetch(resource, options);
        } catch {
          dropStream();
          while (attachments === before && !stale) await pause();
        }
      } else await pause();
    }
    return never;
  }

  window.fetch = (resource, options) => {
    const address = String(resource);
    if (/\/gradio_api\/(run\/|queue\/join)/.test(address)) return patientFetch(resource, options);
    if (!address.endsWith("/gradio_api/app_id")) return plainFetch(resource, options);
    // Gradio asks for this only to reload, as it does after a stream of its queue has broken.
    askForReload("The connection broke. Your work is kept.");
    return never;
  };

  // The second click of a double click would land on whichever button has taken the first's place.
  function screenClick(event) {
    const button = event.target.closest?.("button");
    const kept = button?.matches(".px-restarted, [data-download], [role=tab]");
    if (button && (event.detail > 1 || (stale && !kept))) event.stopImmediatePropagation();
  }

  addEventListener("click", screenClick, { capture: true });

  let dropStream = () => {};

  async function follow() {
    const connection = new AbortController();
    const drop = () => connection.abort();
    dropStream = drop;
    let watchdog = setTimeout(drop, SILENCE_MS);
    addEventListener("online", drop, { signal: connection.signal });
    try {
      const response = await fetch(`${gradio_config.root}/physix/view`, {
        method: "POST",
        headers: { "x-physix-visitor": visitor, "x-physix-seen": seen },
        signal: connection.signal,
      });
      if (!response.ok) return;
      // The id may be too long for a JavaScript number, but both sides are rounded alike.
      if (+response.headers.get("x-physix-launch") !== gradio_config.app_id) return noteRestart();
      attachments++;
      document.body.classList.remove("px-offline");
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      let rest = "";
      while (true) {
        const chunk = await reader.read();
        if (chunk.done) break;
        clearTimeout(watchdog);
        watchdog = setTimeout(drop, SILENCE_MS);
        const lines = (rest + chunk.value).split("\n");
        rest = lines.pop();
        for (const line of lines) receive(JSON.parse(line));
      }
    } finally {
      drop();
    }
  }

  async function stayAttached() {
    while (!stale) {
      await follow().catch(() => {});
      document.body.classList.toggle("px-offline", !stale);
      await pause();
    }
  }

  const attach = () => void stayAttached();

  Object.assign((window.physix ??= {}), {
    applied, attach, edited, isReturning, keep, kept, keptTab, recalled, setUpRelay, update, visitor,
  });
})();
