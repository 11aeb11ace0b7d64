// The little that happens in the browser. Python's listeners call these by name.
(() => {
  const { update } = physix;
  const all = (root, selector) => [...root.querySelectorAll(selector)];

  // Tokens, each under the address of its endpoint. Storage can be barred, as in some iframes.

  const storageKey = (url) => `physix.token ${(url ?? "").trim().replace(/\/+$/, "")}`;

  function remember(url, token) {
    try {
      if (token && url?.trim()) localStorage.setItem(storageKey(url), token);
      else localStorage.removeItem(storageKey(url));
    } catch {}
  }

  function recall(url) {
    try {
      return localStorage.getItem(storageKey(url)) ?? "";
    } catch {
      return "";
    }
  }

  // Pickers. `config` comes from Picker.script.

  function need(config, card, model, url) {
    if (!model?.trim()) return config.needs[card] ?? "setup";
    return url?.trim() ? "own" : "router";
  }

  const tokenArea = (...choice) => update({ visible: need(...choice) === "router" });

  const cardFor = (config, card, model) => (model?.trim() ? null : (card ?? config.fallback));

  function ready(config, ...values) {
    const unless = values.length % 4 ? values.pop() : "";
    if (unless?.trim()) return update({ interactive: true });
    let interactive = true;
    for (let i = 0; i < values.length - 3; i += 4) {
      const [card, model, url, token] = values.slice(i, i + 4);
      const needed = need(config, card, model, url);
      const lacksToken = needed === "router" && !token?.trim() && !config.savedToken;
      if (needed === "setup" || lacksToken) interactive = false;
    }
    return update({ interactive });
  }

  // Gradio names each radio button differently, so browsers do not treat them as one group.
  function setUpCards(element, label, details) {
    const picker = element.closest(".px-picker");
    const inputs = () => all(picker, ".px-cards input");
    if (!inputs().length) return requestAnimationFrame(() => setUpCards(element, label, details));

    const group = inputs()[0].closest(".wrap");
    group.setAttribute("role", "radiogroup");
    group.setAttribute("aria-label", label);
    for (const input of inputs()) {
      for (const [part, text] of Object.entries(details[input.value])) {
        const tag = document.createElement("small");
        input.parentNode.append(Object.assign(tag, { className: `px-${part}`, textContent: text }));
      }
    }
    group.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      const next = inputs().at((inputs().indexOf(event.target) + step) % inputs().length);
      next.focus();
      next.click();
    });
  }

  // An update of a gr.HTML resets its attributes to the server's. This puts the visitor's back.
  function keepState(element, watch) {
    const chosen = new Map();
    const restore = () => {
      for (const node of all(element, "[data-key]")) {
        if (chosen.has(node.dataset.key)) apply(node, chosen.get(node.dataset.key));
      }
    };
    watch("value", restore);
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

  // The sliders of Play it yourself. The box beside each holds its exact value.

  function setUpSliders(element, watch, redraw) {
    const centre = (row) => {
      const [slider, box] = all(row, "input");
      const reach = 4 * Math.abs(box.value) || 4;
      const [min, max] = box.value < 0 ? [-reach, 0] : [0, reach];
      Object.assign(slider, { min, max, step: (reach / 400).toPrecision(6), value: box.value });
    };
    watch("value", () => {
      for (const box of all(element, "[type=number]")) {
        box.value = box.defaultValue;
        centre(box.parentNode);
      }
    });
    element.addEventListener("input", ({ target }) => {
      if (target.type === "range") target.nextSibling.value = +(+target.value).toPrecision(4);
      else centre(target.parentNode);
      redraw();
    });
    // Letting go of a slider at its far end extends it.
    element.addEventListener("change", ({ target }) => {
      const atEnd = [+target.min, +target.max].includes(+target.value) && +target.value !== 0;
      if (target.type === "range" && atEnd) centre(target.parentNode);
    });
  }

  function sliderValues() {
    const boxes = all(document, ".px-constant [type=number]").filter((box) => box.value);
    const entries = boxes.map((box) => [box.name, [+box.value, JSON.parse(box.dataset.typed)]]);
    return JSON.stringify(Object.fromEntries(entries));
  }

  // Buttons inside markup.

  function download({ download: name, content }) {
    const bytes = Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0));
    const href = URL.createObjectURL(new Blob([bytes]));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  function reveal(button) {
    const box = button.closest(".px-secret").querySelector("input");
    box.type = box.type === "password" ? "text" : "password";
    button.textContent = box.type === "password" ? "Show" : "Hide";
  }

  // Only where what follows the element would otherwise begin out of sight.
  function scrollTo(id) {
    const element = document.getElementById(id);
    if (element.getBoundingClientRect().bottom + 250 < innerHeight) return;
    const still = matchMedia("(prefers-reduced-motion)").matches;
    element.scrollIntoView({ behavior: still ? "auto" : "smooth" });
  }

  // Run gives way to Pause, and Pause to Resume. The keyboard's focus moves along with them.
  const followed = new WeakSet();
  let lastPressed = null;

  function followFocus(group) {
    lastPressed = group;
    if (followed.has(group)) return;
    followed.add(group);
    new MutationObserver(() => {
      if (lastPressed !== group || document.activeElement !== document.body) return;
      const offered = all(group, "button:not(.stop)").find((button) => button.offsetParent);
      offered?.focus({ preventScroll: true });
    }).observe(group, { childList: true, subtree: true, attributes: true });
  }

  // Not on a touch screen, whose keyboard would cover the data.
  function focusWhenShown(selector, frames = 120) {
    const box = document.querySelector(selector);
    if (matchMedia("(pointer: coarse)").matches) return;
    if (box?.offsetParent) box.focus({ preventScroll: true });
    else if (frames) requestAnimationFrame(() => focusWhenShown(selector, frames - 1));
  }

  // Gradio opens a dropdown on any key, so one that is left by Tab would stay open for good.
  function leaveDropdown(event) {
    if (event.key !== "Tab" || !event.target.matches("[role=combobox]")) return;
    event.stopPropagation();
    // A list that scrolls would take the focus, and lose it as it closes.
    for (const list of all(document, "[role=listbox]")) list.tabIndex = -1;
  }

  document.addEventListener("keydown", leaveDropdown, { capture: true });
  document.addEventListener("click", ({ target, detail }) => {
    const byKeyboard = detail === 0;
    lastPressed = null;
    if (target.matches("[data-download]")) download(target.dataset);
    else if (target.matches(".px-reveal")) reveal(target);
    else if (byKeyboard && target.matches(".px-buttons button")) {
      followFocus(target.closest(".px-buttons"));
    }
  });

  Object.assign(physix, {
    cardFor, focusWhenShown, keepState, ready, recall, remember, scrollTo, setUpCards, setUpSliders,
    sliderValues, tokenArea,
  });
})();
