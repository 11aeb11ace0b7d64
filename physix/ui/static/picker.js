// Cards, tokens and keys. `config` comes from Picker.js_call.
(() => {
  const { all, update } = physix;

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

  // Only the box that the visitor edited is passed on. The others would echo older text back.
  let editedBox = null;
  document.addEventListener("input", ({ target }) => {
    editedBox = target.closest?.(".px-secret [id^=secret-]")?.id ?? editedBox;
  });

  function share(box, index, secret, urls) {
    const url = box === editedBox && urls[index]?.trim();
    if (url) remember(url, secret);
    const takes = (other, i) => url && i !== index && storageKey(other) === storageKey(url);
    return urls.map((other, i) => update(takes(other, i) ? { value: secret } : {}));
  }

  // A key leaves its box when the address changes, and goes to the new one only on request.
  const withheld = {};

  function keyFor({ name }, url, key) {
    const known = recall(url);
    editedBox = null;
    if (key && key !== known) withheld[name] = key;
    return [known, update({ visible: !known && !!withheld[name] && !!url?.trim() })];
  }

  function useWithheldKey({ name }, url) {
    remember(url, withheld[name]);
    return [withheld[name], update({ visible: false })];
  }

  function reveal(button) {
    const box = button.closest(".px-secret").querySelector("input");
    box.type = box.type === "password" ? "text" : "password";
    button.textContent = box.type === "password" ? "Show" : "Hide";
  }

  document.addEventListener("click", ({ target }) => target.matches(".px-reveal") && reveal(target));

  // Cards.

  function need(config, card, model, url) {
    if (card && !model?.trim()) return config.needs[card] ?? "setup";
    return url?.trim() ? "own" : "router";
  }

  const tokenArea = (...choice) => update({ visible: need(...choice) === "router" });

  // Typing an address sets the cards aside, as typing a model's name does.
  function cardFor(config, card, model, url) {
    if (model?.trim()) return null;
    if (!url?.trim()) return card ?? config.fallback;
    return document.activeElement.closest(".px-own") ? null : card;
  }

  const REASONS = {
    setup: "This model is not set up here, so it cannot run. Pick another player.",
    router: "This model cannot run without a Hugging Face token. Paste one under the cards, or pick another player.",
  };

  // Gives the reason why the buttons are disabled, and then an update for each of them.
  function ready(config, signedIn, ...values) {
    // Four values for each picker, and then perhaps a text that makes a player unnecessary.
    const unless = values.length % 4 ? values.pop() : "";
    let reason = "";
    for (let i = 0; i < values.length && !unless?.trim(); i += 4) {
      const [card, model, url, token] = values.slice(i, i + 4);
      const needed = need(config, card, model, url);
      const hasToken = token?.trim() || signedIn || config.savedToken;
      if (needed === "setup" || (needed === "router" && !hasToken)) reason = REASONS[needed];
    }
    const markup = reason && `<p class="px-reason" role="status">${reason}</p>`;
    return [markup, ...Array(config.buttons).fill(update({ interactive: !reason }))];
  }

  // The cards that need something stay out of sight until they are asked for.
  function addMoreButton(group) {
    const count = all(group, ".px-needs").length;
    if (!count) return;
    const button = Object.assign(document.createElement("button"), { className: "px-more" });
    const show = (open) => {
      group.toggleAttribute("data-all", open);
      button.ariaExpanded = open;
      button.textContent = open ? "Fewer models" : `Larger models (${count})`;
    };
    button.onclick = () => show(!group.hasAttribute("data-all"));
    show(false);
    group.after(button);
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
        if (!text) continue;
        const tag = document.createElement("small");
        input.parentNode.append(Object.assign(tag, { className: `px-${part}`, textContent: text }));
      }
    }
    addMoreButton(group);
    group.addEventListener("click", () =>
      physix.whenShown(
        () => picker.querySelector(".px-token"),
        (box) => box.scrollIntoView({ block: "nearest" }),
      ),
    );
    group.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      const shown = inputs().filter((input) => input.offsetParent);
      const next = shown.at((shown.indexOf(event.target) + step) % shown.length);
      next.focus();
      next.click();
    });
  }

  Object.assign(physix, {
    cardFor, keyFor, ready, recall, setUpCards, share, tokenArea, useWithheldKey,
  });
})();
