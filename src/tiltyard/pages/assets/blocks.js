const MARKS = { right: ["✓", "#11713f"], wrong: ["✕", "#b3231a"], missing: ["–", "#4b5468"] };
const MEANINGS = { right: "right", wrong: "wrong", missing: "still to add or remove" };
// The faces of a cell as (east, up, south): the normal, the light, and the corners.
const FACES = [
  [[0, 1, 0], 1, [[-1, 1, -1], [1, 1, -1], [1, 1, 1], [-1, 1, 1]]],
  ...[1, -1].flatMap((side) => [
    [[side, 0, 0], 0.7, [[side, -1, -1], [side, 1, -1], [side, 1, 1], [side, -1, 1]]],
    [[0, 0, side], 0.85, [[-1, -1, side], [-1, 1, side], [1, 1, side], [1, -1, side]]],
  ]),
];
// All structures of a page turn together, so that they can be compared.
const camera = { turn: 0.5, tilt: 0.5, views: new Set() };

function turnCamera(across, down) {
  camera.turn += across;
  camera.tilt = clamp(camera.tilt + down, 0.05, Math.PI / 2);
  for (const redraw of camera.views) redraw();
}

// Returns a point's place on the screen, in cells, and how near it is.
function project([x, y, z]) {
  const { turn, tilt } = camera;
  const [across, towards] = [x * Math.cos(turn) - z * Math.sin(turn), x * Math.sin(turn) + z * Math.cos(turn)];
  return [across, towards * Math.sin(tilt) - y * Math.cos(tilt), towards * Math.cos(tilt) + y * Math.sin(tilt)];
}

function drawBlocks(pen, width, height, theme, items, { colours, radius }) {
  const size = Math.min(width, height * 1.15) / (2.75 * (radius + 0.5));
  const middle = height / 2 + 2 * size * Math.cos(camera.tilt);
  const place = (point) => project(point).slice(0, 2).map((value, axis) => value * size + (axis ? middle : width / 2));
  const path = (...points) => new Path2D(`M${points.map(place).join("L")}Z`);
  const edge = radius + 0.5;
  Object.assign(pen, { fillStyle: theme("page"), strokeStyle: theme("line"), font: "12px system-ui", textAlign: "center", textBaseline: "middle" });
  pen.fill(path([-edge, 0, -edge], [edge, 0, -edge], [edge, 0, edge], [-edge, 0, edge]));
  for (let at = -edge; at <= edge; at++) {
    pen.stroke(path([at, 0, -edge], [at, 0, edge]));
    pen.stroke(path([-edge, 0, at], [edge, 0, at]));
  }
  pen.fillStyle = theme("soft");
  for (const [name, x, z] of [["north", 0, -1], ["east", 1, 0], ["south", 0, 1], ["west", -1, 0]]) {
    pen.fillText(name, ...place([x * (edge + 1.1), 0, z * (edge + 1.1)]));
  }
  const nearness = ([x, y, z]) => project([x, y, z])[2];
  for (const [x, y, z, kind, detail] of items.toSorted((a, b) => nearness(a) - nearness(b))) {
    const centre = [x, y + 0.5, z];
    if (kind === "agent") {
      const [east, south] = [Math.sin((detail * Math.PI) / 180), -Math.cos((detail * Math.PI) / 180)];
      const corner = (ahead, aside) => [x + east * ahead - south * aside, y + 0.5, z + south * ahead + east * aside];
      pen.strokeStyle = pen.fillStyle = theme("ink");
      pen.stroke(path([x, 0, z], centre));
      pen.fill(path(corner(0.8, 0), corner(-0.3, 0.4), corner(-0.3, -0.4)));
      continue;
    }
    for (const [, light, corners] of FACES.filter(([normal]) => nearness(normal) > 0)) {
      const face = path(...corners.map((corner) => corner.map((half, axis) => centre[axis] + half / 2)));
      const rgb = colours[Math.abs(kind) - 1].map((part) => part * light).join(" ");
      Object.assign(pen, { fillStyle: `rgb(${rgb} / ${kind > 0 ? 1 : 0.2})`, strokeStyle: kind > 0 ? "#0006" : `rgb(${rgb})` });
      pen.fill(face);
      pen.stroke(face);
    }
    if (detail) {
      pen.beginPath();
      pen.arc(...place(centre), Math.max(size * 0.3, 6), 0, 7);
      Object.assign(pen, { fillStyle: MARKS[detail][1] }).fill();
      Object.assign(pen, { fillStyle: "white", font: "bold 10px system-ui" }).fillText(MARKS[detail][0], ...place(centre));
    }
  }
}

function blocks(title, style) {
  let items = [];
  const label = `${title}. Drag, or use the arrow keys, to turn it.`;
  const [canvas, redraw] = sharpCanvas({ class: "blocks", role: "img", tabindex: 0, "aria-label": label }, (...surface) => drawBlocks(...surface, items, style));
  camera.views.add(redraw);
  let held = null;
  canvas.onpointerdown = (event) => {
    held = event;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!held) return;
    turnCamera((held.clientX - event.clientX) / 80, (event.clientY - held.clientY) / 120);
    held = event;
  };
  canvas.onlostpointercapture = () => (held = null);
  canvas.onkeydown = (event) => {
    const turn = { ArrowLeft: [0.2, 0], ArrowRight: [-0.2, 0], ArrowUp: [0, 0.15], ArrowDown: [0, -0.15] }[event.key];
    if (!turn) return;
    event.preventDefault();
    turnCamera(...turn);
  };
  const legend = make("div", { class: "note legend" }, style.marks ? "" : "Drag to turn.");
  function show(current) {
    items = current;
    const entries = Object.entries(MARKS).map(([mark, [sign, fill]]) => {
      const count = items.filter((item) => item[4] === mark).length;
      return make("span", {}, make("i", { style: `background: ${fill}` }, sign), ` ${count} ${MEANINGS[mark]}`);
    });
    if (style.marks) legend.replaceChildren(...entries, make("span", {}, "➤ the agent"));
    redraw();
  }
  return [make("figure", {}, make("figcaption", {}, title), canvas, legend), show];
}
