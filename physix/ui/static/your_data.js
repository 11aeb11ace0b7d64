// The Your data tab.
(() => {
  // A part is shown only once it has content. On a phone the parts lie one below the other.
  function bringUp(id, tries = 40) {
    const part = document.getElementById(id);
    const isPhone = matchMedia("(max-width: 860px)").matches;
    if (!part.offsetParent) {
      if (tries) setTimeout(bringUp, 100, id, tries - 1);
    } else if (isPhone || (id === "finding" && part.getBoundingClientRect().top > innerHeight / 2)) {
      part.scrollIntoView();
    }
  }

  function type(id, text) {
    const box = document.querySelector(`#${id} input`);
    box.value = text;
    box.dispatchEvent(new Event("input", { bubbles: true }));
    return box;
  }

  function editForm({ form, derive }) {
    if (derive) type("derive", derive);
    type("own-equation", form).focus();
  }

  // Dragging across a chart fills in From and To. plots/svg.py gives the times at the plot's edges.
  const LEAST_DRAG_PX = 6;

  function onPointerDown(down) {
    const chart = down.target.closest?.("#your-data svg[data-from]");
    if (!chart || down.button) return;
    const area = chart.querySelector("svg");
    const frame = chart.getBoundingClientRect();
    const left = area.x.baseVal.value;
    const width = area.width.baseVal.value;
    const share = ({ clientX }) => {
      const x = ((clientX - frame.left) / frame.width) * chart.viewBox.baseVal.width;
      return Math.min(1, Math.max(0, (x - left) / width));
    };
    const mark = document.createElementNS(chart.namespaceURI, "rect");
    mark.setAttribute("class", "px-selection");
    mark.setAttribute("height", "100%");
    chart.append(mark);
    chart.setPointerCapture(down.pointerId);

    const dragging = new AbortController();
    const listen = (name, act) => chart.addEventListener(name, act, { signal: dragging.signal });
    const shares = (event) => [share(down), share(event)].sort((a, b) => a - b);
    listen("pointermove", (event) => {
      const [low, high] = shares(event);
      mark.setAttribute("x", left + low * width);
      mark.setAttribute("width", (high - low) * width);
    });
    listen("pointerup", (event) => {
      if (Math.abs(event.clientX - down.clientX) >= LEAST_DRAG_PX) choose(chart.dataset, shares(event));
    });
    listen("lostpointercapture", () => {
      mark.remove();
      dragging.abort();
    });
  }

  function choose({ from, to }, shares) {
    const span = to - from;
    const step = 10 ** Math.floor(Math.log10(span / 500));
    const time = (share) => Number((Math.round((+from + share * span) / step) * step).toPrecision(14));
    type("window-start", time(shares[0]));
    const end = type("window-end", time(shares[1]));
    // Gradio takes the new values up before the next frame.
    requestAnimationFrame(() => end.dispatchEvent(new Event("blur")));
  }

  function onClick({ target }) {
    if (target.dataset.form) editForm(target.dataset);
    // A list that was cleared says so only once it is left.
    target.closest("#your-data .remove-all")?.parentNode.querySelector("input").focus();
  }

  document.addEventListener("click", onClick, { capture: true });
  document.addEventListener("pointerdown", onPointerDown);

  Object.assign(physix, { bringUp });
})();
