// <px-scene>: plays the measured motion, with the proposed law as a ghost. ui/views/scene.py
// makes its data. A take is one experiment, and a ghost is a faint body that moves by the law.
//
// It draws in a shadow root, which Gradio leaves alone when it patches the markup around it.
(() => {
  const PLAY_S = 8;
  const REST_S = 1;
  // A ghost is locked on if its law matches the run, and it has kept within this share of the
  // motion's range so far.
  const LOCKED = 0.03;
  // Any law keeps up for the first few frames.
  const LOCK_FRAMES = 30;
  const GHOST_SIZES = { a: 3.5, b: 7 };
  const ICONS = { play: "M4 2.5v11l9.5-5.5z", freeze: "M3.5 2.5h3v11h-3zM9.5 2.5h3v11h-3z" };
  const SUBJECTS = {
    pendulum: "A pendulum",
    spring: "A block on a spring",
    coupled_masses: "Two blocks joined by springs",
    fall: "A falling ball",
    projectile: "A projectile",
    orbit: "A body in orbit",
    phase: "A point in phase space",
  };

  const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
  // By episode, since the element may be replaced at any turn.
  const playheads = new Map();

  const FRAME = `
    <div part="takes" role="group" aria-label="Experiment shown"></div>
    <svg part="stage" role="img"><g></g><g></g></svg>
    <div part="controls">
      <button part="toggle" type="button">
        <svg part="icon" viewBox="0 0 16 16" aria-hidden="true"><path/></svg></button>
      <input part="scrub" type="range" min="0" max="1" step="0.005" aria-label="Time in the scene">
      <span part="clock"></span>
    </div>
    <div part="legend"></div>`;

  function make(tag, part, text) {
    const element = Object.assign(document.createElement(tag), { textContent: text });
    element.setAttribute("part", part);
    return element;
  }

  function write(element, text) {
    if (element.textContent !== text) element.textContent = text;
  }

  // From a row of whole numbers for each variable, to a state for each frame.
  const states = (path, step) => path[0].map((_, k) => path.map((row, i) => row[k] * step[i]));

  function rangesOf(frames) {
    return frames[0].map((_, i) => {
      const values = frames.map((state) => state[i]);
      const low = Math.min(...values);
      const high = Math.max(...values);
      const margin = high > low ? 0 : Math.abs(low) / 10 || 1;
      return [low - margin, high + margin];
    });
  }

  // The states up to `frame`, which may lie between two.
  function pastOf(frames, frame) {
    const whole = Math.floor(frame);
    const past = frames.slice(0, whole + 1);
    const next = frames[whole + 1];
    if (next) past.push(frames[whole].map((x, i) => x + (next[i] - x) * (frame - whole)));
    return past;
  }

  // The legend's words for a ghost, from its RMS distance to the measured motion up to `frame`.
  function ghostStatus(ghost, take, ranges, frame) {
    const last = Math.floor(frame);
    if (last >= ghost.frames.length) return "broke down";
    let squares = 0;
    for (let k = 0; k <= last; k++) {
      const gaps = ranges.map(
        ([low, high], i) => (ghost.frames[k][i] - take.frames[k][i]) / (high - low),
      );
      squares += Math.max(...gaps.map(Math.abs)) ** 2;
    }
    if (Math.sqrt(squares / (last + 1)) > LOCKED) return "adrift";
    return last < LOCK_FRAMES || !ghost.matches ? "" : "locked on";
  }

  class Scene extends HTMLElement {
    static observedAttributes = ["data-scene"];

    #data;
    #head;
    #drawing;
    #visible = false;
    #request = 0;
    #watcher = new IntersectionObserver((entries) => {
      this.#visible = entries.at(-1).isIntersecting;
      this.#schedule();
    });

    constructor() {
      super();
      this.attachShadow({ mode: "open" }).innerHTML = FRAME;
      this.#part("stage").setAttribute("viewBox", physix.sceneBox);
      this.#part("toggle").onclick = () => {
        const { playing, at } = this.#head;
        this.#move({ playing: !playing, at: !playing && at >= 1 ? 0 : at });
      };
      this.#part("scrub").oninput = ({ target }) => this.#move({ playing: false, at: +target.value });
    }

    connectedCallback() {
      this.#watcher.observe(this);
    }

    disconnectedCallback() {
      this.#watcher.disconnect();
      this.#visible = false;
    }

    attributeChangedCallback(_, before, text) {
      if (!text || text === before) return;
      const data = JSON.parse(text);
      this.#data = data;
      for (const take of data.takes) {
        for (const body of [take, ...take.ghosts]) body.frames = states(body.path, data.step);
      }
      // One scale for all experiments, so that a gentle one looks gentle.
      data.ranges = rangesOf(data.takes.flatMap(({ frames }) => frames));
      const names = data.takes.map((take) => take.name);
      // Without motion, the end is the moment that shows the most.
      const start = reducedMotion.matches ? 1 : 0;
      if (!playheads.has(data.key)) {
        playheads.set(data.key, { take: names[0], at: start, playing: !reducedMotion.matches, names });
      }
      const head = playheads.get(data.key);
      this.#head = head;
      const arrived = names.findLast((name) => !head.names.includes(name));
      if (arrived) Object.assign(head, { take: arrived, at: head.playing ? 0 : 1 });
      head.names = names;
      const buttons = names.length > 1 ? names.map((name) => this.#takeButton(name)) : [];
      this.#part("takes").replaceChildren(...buttons);
      this.#setStage();
      this.#move({});
    }

    #part(name) {
      return this.shadowRoot.querySelector(`[part~="${name}"]`);
    }

    get #take() {
      const { takes } = this.#data;
      return takes.find((take) => take.name === this.#head.take) ?? takes[0];
    }

    #takeButton(name) {
      const button = make("button", "take", name);
      button.setAttribute("aria-label", `Experiment ${name}`);
      button.onclick = () => this.#show(name);
      return button;
    }

    #show(name) {
      Object.assign(this.#head, { take: name, at: this.#head.playing ? 0 : 1 });
      this.#setStage();
      this.#move({});
    }

    #setStage() {
      const { kind, names, ranges } = this.#data;
      const take = this.#take;
      // A record's names hold only letters, digits, underscores and primes, so they are safe as markup.
      this.#drawing = physix.drawings[kind](ranges, names, take.frames[0]);
      const stage = this.#part("stage");
      stage.firstChild.innerHTML = this.#drawing.backdrop;
      const ofGhost = take.ghosts.length ? ", and as a ghost by the proposed law" : "";
      stage.setAttribute("aria-label", `${SUBJECTS[kind]}, moving as measured${ofGhost}`);
      this.#part("legend").replaceChildren(
        make("span", "key data", "measured"),
        ...take.ghosts.map(({ colour }) => make("span", `key ${colour}`, "")),
      );
      for (const button of this.#part("takes").children) {
        const chosen = button.textContent === take.name;
        button.setAttribute("aria-pressed", chosen);
        button.part.toggle("chosen", chosen);
      }
    }

    #move(change) {
      const { playing } = Object.assign(this.#head, change);
      this.#part("toggle").setAttribute("aria-label", `${playing ? "Freeze" : "Play"} the scene`);
      this.#part("icon").firstChild.setAttribute("d", playing ? ICONS.freeze : ICONS.play);
      this.#draw();
      this.#schedule();
    }

    #schedule(last) {
      cancelAnimationFrame(this.#request);
      if (!this.#visible || !this.#head?.playing) return;
      this.#request = requestAnimationFrame((time) => {
        const head = this.#head;
        // A tab that was hidden goes on from where it was.
        head.at += Math.min(time - (last ?? time), 250) / 1000 / PLAY_S;
        if (head.at > 1 + REST_S / PLAY_S) this.#finishTake();
        else this.#draw();
        this.#schedule(time);
      });
    }

    #finishTake() {
      const { names, take } = this.#head;
      if (reducedMotion.matches) this.#move({ playing: false, at: 1 });
      else this.#show(names[(names.indexOf(take) + 1) % names.length]);
    }

    #draw() {
      const take = this.#take;
      const at = Math.min(this.#head.at, 1);
      const last = take.frames.length - 1;
      const frame = at * last;
      const ago = (k) => Math.max(frame - k, 0) / last;
      const bodies = [{ ...take, colour: "data" }, ...take.ghosts]
        .filter(({ frames }) => frames.length)
        .map(({ frames, colour }) => {
          const size = GHOST_SIZES[colour] ?? 0;
          const part = `${colour} ${size ? "ghost" : "real"}`;
          return { past: pastOf(frames, frame), ago, size, part };
        });
      const layer = (draw) => (body) => `<g part="${body.part}">${draw(body)}</g>`;
      this.#part("stage").lastChild.innerHTML = [
        ...bodies.map(layer(this.#drawing.trail)),
        ...bodies.reverse().map(layer(this.#drawing.figure)),
      ].join("");

      take.ghosts.forEach((ghost, index) => {
        const words = [ghost.label, ghostStatus(ghost, take, this.#data.ranges, frame)];
        write(this.#part("legend").children[index + 1], words.filter(Boolean).join(": "));
      });
      const [from, to] = take.span;
      const decimals = Math.min(Math.max(2 - Math.floor(Math.log10(to - from) + 0.5), 0), 12);
      const clock = `t = ${(from + at * (to - from)).toFixed(decimals)}`;
      write(this.#part("clock"), clock);
      Object.assign(this.#part("scrub"), { value: at, ariaValueText: clock });
    }
  }

  if (!customElements.get("px-scene")) customElements.define("px-scene", Scene);
})();
