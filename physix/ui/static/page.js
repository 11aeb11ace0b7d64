// What every tab shares in the browser. Python's listeners call these by name.
(() => {
  const { keep, recalled, update } = physix;
  const all = (root, selector) => [...root.querySelectorAll(selector)];

  // An update of a gr.HTML resets its attributes to the server's. This puts the visitor's back.
  function keepState(element, watch) {
    const chosen = new Map();
    const restore = () => {
      for (const node of all(element, "[data-key]")) {
        if (chosen.has(node.dataset.key)) apply(node, chosen.get(node.dataset.key));
      }
    };
    let announced;
    watch("value", () => {
      restore();
      const error = element.querySelector("div.px-error:not([hidden])");
      if (error && error.dataset.key !== announced) error.scrollIntoView({ block: "nearest" });
      announced = error?.dataset.key;
    });
    element.addEventListener("click", (event) => {
      const control = event.target.closest("summary, .px-dismiss, .px-switch button");
      if (!control) return;
      event.preventDefault();
      const node = control.closest("[data-key]");
      const position = [...control.parentNode.children].indexOf(control);
      chosen.set(node.dataset.key, node.matches("details") ? !node.open : position);
      restore();
    });
  }

  function apply(node, choice) {
    if (node.matches("details")) node.open = choice;
    else if (node.matches(".px-error")) node.hidden = true;
    else {
      all(node, "figure").forEach((figure, i) => (figure.hidden = i !== choice));
      all(node, ".px-switch button").forEach((button, i) => (button.ariaPressed = i === choice));
    }
  }

  // Links to a problem. `fields` comes from follow_links. Gives markup if the link is at fault.

  function linked(key, text, { choices, least, most }) {
    if (choices?.includes(text)) return text;
    if (choices) throw new Error(`Unknown ${key} '${text}'.`);
    if (key === "blind") return /^(1|true)$/i.test(text);
    // The slider shows noise as a percentage.
    const isNoise = key === "noise";
    const scale = isNoise ? 100 : 1;
    const kind = isNoise ? "number" : "whole number";
    const form = isNoise ? /^\d+(\.\d+)?$/ : /^\d+$/;
    const value = +(scale * text).toFixed(10);
    if (form.test(text) && least <= value && value <= most) return key === "seed" ? text : value;
    throw new Error(`The ${key} must be a ${kind} from ${least / scale} to ${most / scale}.`);
  }

  function followLink(fields) {
    const query = new URLSearchParams(location.search);
    const link = Object.keys(fields).map((key) => query.get(key) ?? "");
    const tab = query.get("tab");
    if (tab && recalled("tab") === undefined) keep("tab", tab);
    if (!link.some(Boolean)) return update();
    try {
      const values = Object.entries(fields).map(([key, field], i) => [
        field.names,
        link[i] ? linked(key, link[i], field) : field.usual,
      ]);
      for (const [names, value] of values) names.forEach((name) => keep(name, value));
      keep("tab", tab ?? "watch");
      // A reload must not follow it again, over what the visitor has changed since.
      const address = new URL(location);
      for (const key of ["tab", ...Object.keys(fields)]) address.searchParams.delete(key);
      history.replaceState(history.state, "", address);
      if (physix.isReturning) physix.makeWayForLink();
      return update();
    } catch ({ message }) {
      const row = Object.assign(document.createElement("p"), { className: "px-notice px-bad" });
      row.append(`This link was not followed. ${message}`);
      row.role = "alert";
      return row.outerHTML;
    }
  }

  function download({ download: name, content }) {
    const bytes = Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0));
    const href = URL.createObjectURL(new Blob([bytes]));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  // Waits up to two seconds for `find()` to give an element that is on show.
  function whenShown(find, act, frames = 120) {
    const element = find();
    if (element?.offsetParent) act(element);
    else if (frames) requestAnimationFrame(() => whenShown(find, act, frames - 1));
  }

  // An answer must not arrive out of sight, as it would below a button at the foot of a phone.
  function showChanges(element, watch) {
    watch("value", () => element.textContent && element.scrollIntoView({ block: "nearest" }));
  }

  // Until the run has a plot, the page may be too short to scroll that far.
  function showRun(id) {
    const anchor = () => document.getElementById(id);
    const scroll = () => {
      const isInView = anchor().getBoundingClientRect().top > 0;
      if (isInView && anchor().getBoundingClientRect().bottom + 350 < innerHeight) return;
      const still = matchMedia("(prefers-reduced-motion)").matches;
      anchor().scrollIntoView({ behavior: still ? "auto" : "smooth" });
    };
    whenShown(anchor, scroll);
    whenShown(() => anchor()?.closest(".tabitem").querySelector(".px-phase.px-running"), scroll);
  }

  // A part that is still empty has no place to scroll to, and one that is short cannot reach the top.
  function showOnceFilled(id) {
    const part = document.getElementById(id);
    const show = () => part.scrollIntoView();
    const growth = new ResizeObserver(() => {
      show();
      if (part.querySelector(".px-notice")) growth.disconnect();
    });
    growth.observe(part);
    setTimeout(() => growth.disconnect(), 60_000);
  }

  // Phones would capitalise an equation's first letter, and correct its names. Links name their tab.
  function prepare({ target }) {
    if (target.matches?.("input, textarea")) {
      for (const name of ["autocapitalize", "autocorrect"]) target.setAttribute(name, "off");
    }
    if (target.matches?.(".px-status a")) {
      const address = new URL(target.href);
      address.searchParams.set("tab", target.closest(".tabitem").id.replace(/results|audit/, "watch"));
      target.href = address;
    }
  }

  for (const event of ["pointerover", "focusin"]) document.addEventListener(event, prepare);

  // Run gives way to Pause, and Pause to Resume. The keyboard's focus moves along with them,
  // and waits on their row where only End is left, which a second Enter must not press.
  let pressed = null;

  function followFocus() {
    const { row, tab } = pressed ?? {};
    if (!row || ![document.body, row].includes(document.activeElement)) return;
    const offered = (root, selector) => all(root, selector).find((button) => button.offsetParent);
    row.tabIndex = -1;
    const next =
      offered(row, "button:enabled:not(.stop)") ??
      (offered(row, "button") ? row : offered(tab, ".px-buttons button:enabled:not(.stop)"));
    if (next !== document.activeElement) next?.focus({ preventScroll: true });
  }

  const focusFollower = new MutationObserver(followFocus);

  // Gradio opens a dropdown on any key, so one that is left by Tab would stay open for good.
  function leaveDropdown(event) {
    if (event.key !== "Tab" || !event.target.matches("[role=combobox]")) return;
    event.stopPropagation();
    // A list that scrolls would take the focus, and lose it as it closes.
    for (const list of all(document, "[role=listbox]")) list.tabIndex = -1;
  }

  // A number box drops a decimal comma in silence, which would make 0,5 into 5.
  function pointForComma(event) {
    if (event.target.type !== "number" || !event.data?.includes(",")) return;
    event.preventDefault();
    document.execCommand("insertText", false, event.data.replaceAll(",", "."));
  }

  document.addEventListener("beforeinput", pointForComma);
  document.addEventListener("keydown", leaveDropdown, { capture: true });
  document.addEventListener("click", ({ target, detail }) => {
    const byKeyboard = detail === 0;
    if (target.matches("[data-download]")) download(target.dataset);
    pressed = null;
    focusFollower.disconnect();
    if (byKeyboard && target.matches(".px-buttons button, .px-back")) {
      pressed = { row: target.closest(".px-buttons") ?? target, tab: target.closest(".tabitem") };
      focusFollower.observe(pressed.tab, { childList: true, subtree: true, attributeFilter: ["class"] });
    }
  });

  Object.assign(physix, {
    all, followLink, keepState, showChanges, showOnceFilled, showRun, whenShown,
  });
})();
