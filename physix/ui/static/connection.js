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
    for (const [id, prop, value, shared] of edits) {
      const key = `${id} ${prop}`;
      (pending[id] ??= {})[prop] = latest[key] = shared ? latest[key].slice(0, shared) + value : value;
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

  // A number that is being typed gives way to no answer, which can only be to an earlier request.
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

  function askForReload() {
    stale = true;
    const banner = Object.assign(document.createElement("button"), {
      className: "px-restarted",
      textContent: "PhysiX has restarted, and any run has stopped. Press here to reload the page.",
      onclick: () => location.reload(),
    });
    document.body.append(banner);
    for (const phase of document.querySelectorAll(".px-phase.px-running, .px-phase.px-starting")) {
      Object.assign(phase, { className: "px-phase px-error", textContent: "stopped" });
      phase.closest(".px-status, .px-panel")?.querySelector(".px-activity")?.remove();
    }
  }

  // The second click of a double click would land on whichever button has taken the first's place.
  function screenClick(event) {
    const button = event.target.closest?.("button");
    const kept = button?.matches(".px-restarted, [data-download], [role=tab]");
    if (button && (event.detail > 1 || (stale && !kept))) event.stopImmediatePropagation();
  }

  addEventListener("click", screenClick, { capture: true });

  async function follow() {
    const connection = new AbortController();
    const drop = () => connection.abort();
    let watchdog = setTimeout(drop, SILENCE_MS);
    addEventListener("online", drop, { signal: connection.signal });
    try {
      const response = await fetch(`${gradio_config.root}/physix/view`, {
        method: "POST",
        headers: { "x-physix-visitor": visitor, "x-physix-seen": seen },
        signal: connection.signal,
      });
      if (!response.ok) return;
      // Both numbers are rounded alike.
      if (+response.headers.get("x-physix-launch") !== gradio_config.app_id) return askForReload();
      document.body.classList.remove("px-offline");
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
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
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  const attach = () => void stayAttached();

  Object.assign((window.physix ??= {}), {
    applied, attach, edited, keep, kept, keptTab, recalled, setUpRelay, update, visitor,
  });
})();
