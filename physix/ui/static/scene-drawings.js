// How each kind of scene is drawn, as SVG in a box of 320 by 240. See scene.js.
//
// A drawing takes the `ranges` of its variables and their `names`, and gives:
//   backdrop       what stands still
//   trail(body)    where a body has been
//   figure(body)   the body itself
// A body has `past`, its states up to now, and `size`, which is larger for a ghost so that it shows
// around the real thing, and zero for that. `ago(k)` says how long ago state k was, as a share of
// the run. Its colours come from the group that it is put in.
(() => {
  const WIDTH = 320;
  const HEIGHT = 240;

  const rounded = (value) => (typeof value === "number" ? +value.toFixed(1) : value);
  // A template tag that rounds the numbers in its markup to one decimal.
  const svg = (strings, ...values) => String.raw(strings, ...values.map(rounded));
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
  const now = (body) => body.past.at(-1);
  const points = (pairs) =>
    pairs.map((pair) => pair.map((value) => rounded(clamp(value, -1e4, 1e4)))).join(" ");

  const line = (x1, y1, x2, y2, part) => svg`<path part="${part}" d="M${x1} ${y1}L${x2} ${y2}"/>`;
  const label = (x, y, text, anchor = "middle") =>
    svg`<text part="label" x="${x}" y="${y}" text-anchor="${anchor}">${text}</text>`;
  const trailThrough = (pairs) => `<polyline part="trail" points="${points(pairs)}"/>`;

  // A ghost that has left the box waits at its edge.
  const ball = ([x, y], radius) =>
    svg`<circle part="body" cx="${clamp(x, 0, WIDTH)}" cy="${clamp(y, 0, HEIGHT)}" r="${radius}"/>`;

  // The linear map that takes a range of values to the positions `from` and `to`.
  function scale([low, high], from, to) {
    return (value) => from + ((value - low) / (high - low)) * (to - from);
  }

  // The same scale on both axes, so that a circle is round.
  function plane([xs, ys], [left, right], [bottom, top]) {
    const zoom = Math.min((right - left) / (xs[1] - xs[0]), (bottom - top) / (ys[1] - ys[0]));
    return ([x, y]) => [
      (left + right) / 2 + zoom * (x - (xs[0] + xs[1]) / 2),
      (bottom + top) / 2 - zoom * (y - (ys[0] + ys[1]) / 2),
    ];
  }

  const including = (value, [low, high]) => [Math.min(low, value), Math.max(high, value)];

  // Up to five round values in the range, in steps of 1, 2 or 5 times a power of ten.
  function ticks([low, high]) {
    const power = 10 ** Math.floor(Math.log10((high - low) / 4));
    const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (power * factor) < 5);
    const first = Math.ceil(low / step);
    return times(Math.floor(high / step) - first + 1, (i) => +((first + i) * step).toPrecision(8));
  }

  // Level lines with their values, for things that rise and fall.
  const gridLines = (range, y) =>
    ticks(range)
      .map((at) => line(40, y(at), WIDTH, y(at), "grid") + label(35, y(at) + 3.5, `${at}`, "end"))
      .join("");

  // A solid surface from (x, y), hatched on the far side: below a floor, or behind a wall.
  function surface(x, y, dx, dy, side) {
    const count = Math.floor(Math.hypot(dx, dy) / 7);
    const isFloor = dx !== 0;
    const hatchX = isFloor ? -5 : 6 * side;
    const hatchY = isFloor ? 6 * side : 5;
    const strokes = times(count, (i) => {
      const along = (i + (isFloor ? 1 : 0)) / count;
      return svg`M${x + along * dx} ${y + along * dy}l${hatchX} ${hatchY}`;
    });
    return `<path part="hatch" d="${strokes.join("")}"/>${line(x, y, x + dx, y + dy, "edge")}`;
  }

  // A horizontal spring, as a zigzag with a straight piece at each end.
  function coil(from, to, y, turns) {
    const pitch = (to - from - 12) / (2 * turns);
    const bends = times(2 * turns, (i) => [from + 6 + (i + 0.5) * pitch, y + (i % 2 ? 7 : -7)]);
    const path = [[from, y], [from + 6, y], ...bends, [to - 6, y], [to, y]];
    return `<polyline part="link" points="${points(path)}"/>`;
  }

  // Blocks on springs, with each one's past positions traced below the floor. In pixels, `rests`
  // are their positions at rest, `swing` is the largest displacement, and `side` is a block's width.
  function blocks(ranges, rests, swing, side) {
    const floor = 82;
    const wall = 16;
    const reach = Math.max(...ranges.flat().map(Math.abs));
    const at = (state, i) => rests[i] + (swing * state[i]) / reach;
    const coupled = rests.length > 1;
    const marks = rests.map((x) => line(x, floor + 10, x, HEIGHT, "guide")).join("");
    return {
      backdrop:
        marks +
        surface(wall, 26, 0, floor - 26, -1) +
        surface(wall, floor, WIDTH - 2 * wall, 0, 1) +
        (coupled ? surface(WIDTH - wall, 26, 0, floor - 26, 1) : ""),
      trail({ past, ago }) {
        const trace = (i) => past.map((state, k) => [at(state, i), floor + 10 + 144 * ago(k)]);
        return rests.map((_, i) => trailThrough(trace(i))).join("");
      },
      figure(body) {
        const half = side / 2 + body.size;
        const xs = rests.map((_, i) => clamp(at(now(body), i), wall + half, WIDTH - wall - half));
        const ends = [wall, ...xs.flatMap((x) => [x - side / 2, x + side / 2]), WIDTH - wall];
        const springs = times(coupled ? 3 : 1, (i) =>
          coil(ends[2 * i], ends[2 * i + 1], floor - side / 2 - 1, coupled ? 5 : 9),
        );
        const boxes = xs.map(
          (x) => svg`<rect part="body" x="${x - half}" y="${floor - 1 - side - body.size}"
            width="${2 * half}" height="${side + body.size}" rx="${4 + body.size / 2}"/>`,
        );
        return (body.size ? "" : springs.join("")) + boxes.join("");
      },
    };
  }

  // One quantity, which rises and falls while its past drifts off to the left.
  function level([range], [name], bottom) {
    const x = 250;
    const y = scale(range, bottom, 26);
    return {
      backdrop: gridLines(range, y) + label(12, 16, name, "start") + line(x, 10, x, 222, "guide"),
      trail: ({ past, ago }) => trailThrough(past.map(([value], k) => [x - 208 * ago(k), y(value)])),
      figure: (body) => ball([x, y(now(body)[0])], 9 + body.size),
    };
  }

  // A drawing of one ball. `place` maps a state to its position.
  const movingBall = (place, radius, backdrop) => ({
    backdrop,
    trail: ({ past }) => trailThrough(past.map(place)),
    figure: (body) => ball(place(now(body)), radius + body.size),
  });

  function phasePlane(ranges, names) {
    const x = scale(ranges[0], 54, 298);
    const y = scale(ranges[1], 200, 28);
    const uprights = ticks(ranges[0]).map(
      (at) => line(x(at), 10, x(at), 214, "grid") + label(x(at), 228, `${at}`),
    );
    const axes = label(WIDTH - 8, 210, names[0], "end") + label(12, 16, names[1], "start");
    return movingBall(([a, b]) => [x(a), y(b)], 6, gridLines(ranges[1], y) + uprights.join("") + axes);
  }

  function phaseSpace(ranges, names) {
    // An oblique projection of the unit cube.
    const project = ([a, b, c]) => [34 + 150 * a + 104 * b, 190 + 34 * a - 44 * b - 132 * c];
    const place = (state) => project(state.map((value, i) => scale(ranges[i], 0, 1)(value)));
    const floor = times(5, (i) => i / 4).map(
      (at) =>
        line(...project([at, 0, 0]), ...project([at, 1, 0]), "grid") +
        line(...project([0, at, 0]), ...project([1, at, 0]), "grid"),
    );
    const axes = names.map((name, i) => {
      const unitVector = times(3, (k) => (k === i ? 1 : 0));
      const [x, y] = project(unitVector);
      return line(...project([0, 0, 0]), x, y, "guide") + label(x - 8, y + (i ? -4 : 10), name);
    });
    const drawing = movingBall(place, 6, floor.join("") + axes.join(""));
    // A line down to the floor shows the depth.
    const plumb = ([a, b, c]) => line(...place([a, b, c]), ...place([a, b, ranges[2][0]]), "guide");
    return { ...drawing, figure: (body) => (body.size ? "" : plumb(now(body))) + drawing.figure(body) };
  }

  const drawings = {
    spring: (ranges) => blocks(ranges, [176], 104, 36),
    coupled_masses: (ranges) => blocks(ranges, [107, 213], 38, 26),

    pendulum() {
      // The pivot is at (x, y).
      const x = 160;
      const y = 116;
      const length = 96;
      const place = ([angle], r = length) => [x + r * Math.sin(angle), y + r * Math.cos(angle)];
      const dial = times(24, (i) => {
        const angle = [(i * Math.PI) / 12];
        return line(...place(angle, length - 3), ...place(angle, length + 3), "hatch");
      });
      return {
        backdrop:
          svg`<circle part="grid" cx="${x}" cy="${y}" r="${length}"/>` +
          dial.join("") +
          line(x, y, x, y + length, "guide"),
        // The past sinks towards the pivot, so that earlier swings stay in view.
        trail: ({ past, ago }) => trailThrough(past.map((s, k) => place(s, length * 0.12 ** ago(k)))),
        figure: (body) =>
          line(x, y, ...place(now(body), length - 12 - body.size), "link") +
          ball(place(now(body)), 12 + body.size) +
          (body.size ? "" : ball([x, y], 3.5)),
      };
    },

    fall(ranges, names) {
      const drawing = level(ranges, names, 208);
      return { ...drawing, backdrop: drawing.backdrop + surface(40, 222, WIDTH - 40, 0, 1) };
    },

    projectile(ranges, names, start) {
      const place = plane(ranges, [56, 296], [208, 22]);
      const [x, y] = place(start);
      const cliff = svg`<path part="ground" d="M${x - 34} 222L${x - 24} ${y + 8}H${x + 4}L${x + 9} 222z"/>`;
      return movingBall(place, 7, cliff + surface(0, 222, WIDTH, 0, 1));
    },

    orbit(ranges) {
      const place = plane(ranges.map((range) => including(0, range)), [24, 296], [216, 24]);
      const [x, y] = place([0, 0]);
      // Background stars, at fixed places that look random.
      const sky = times(46, (i) => {
        const across = (i * i * 53.7 + i * 91) % WIDTH;
        const down = (i * i * 29.3 + i * 47) % HEIGHT;
        return svg`<circle part="sky" cx="${across}" cy="${down}" r="${0.5 + (i % 3) * 0.3}"/>`;
      });
      const star = [[22, "0.08"], [15, "0.18"], [9, "1"]].map(
        ([r, opacity]) => svg`<circle part="star" cx="${x}" cy="${y}" r="${r}" opacity="${opacity}"/>`,
      );
      return movingBall(place, 6, sky.join("") + star.join(""));
    },

    phase(ranges, names) {
      if (names.length === 1) return level(ranges, names, 214);
      if (names.length === 2) return phasePlane(ranges, names);
      return phaseSpace(ranges, names);
    },
  };

  Object.assign((window.physix ??= {}), { drawings, sceneBox: `0 0 ${WIDTH} ${HEIGHT}` });
})();
