// Returns round values from `low` to `high`.
function ticks(low, high, count) {
  if (!(high > low)) return [low];
  const rough = (high - low) / count;
  const size = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
  const first = Math.ceil(low / size);
  return Array.from({ length: Math.floor(high / size) - first + 1 }, (_, at) => (first + at) * size + 0);
}

function extent(values) {
  return values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
}

// A solver's first bounds are trivial, and beside them all later ones would look alike.
function closeBounds(points) {
  const isClose = ([, a, b]) => a !== null && b !== null && a !== b && Math.abs(a - b) <= Math.max(Math.abs(a), Math.abs(b)) / 4;
  return points[0]?.length === 3 && points.some(isClose) ? points.filter(isClose) : points;
}

// Step lines through points [x, ...ys] on labelled axes. Returns a figure, and what updates it.
function chart(title, labels) {
  const [left, right, top, bottom] = [62, 12, 8, 40];
  const legend = make("span");
  let [points, frame, cursor, names] = [[], [], null, []];
  const [canvas, redraw] = sharpCanvas({ class: "chart", role: "img", "aria-label": `${labels.y} over ${labels.x}` }, draw);

  function draw(pen, width, height, theme) {
    const values = frame.flatMap((point) => point.slice(1)).filter((value) => value !== null);
    const [[low, high], end] = [values.length ? extent(values) : [0, 0], labels.end?.() || frame.at(-1)?.[0] || 1];
    const x = (value) => left + ((width - left - right) * value) / end;
    const y = (value) => top + 4 + (height - top - bottom - 8) * (high > low ? (high - value) / (high - low) : 0.5);
    Object.assign(pen, { font: "12px system-ui", fillStyle: theme("soft"), strokeStyle: theme("line"), textBaseline: "middle", textAlign: "right" });
    for (const value of ticks(low, high, 4)) {
      pen.stroke(new Path2D(`M${left},${y(value)}H${width - right}`));
      pen.fillText(number(value), left - 6, y(value), left - 20);
    }
    pen.textAlign = "center";
    for (const value of ticks(0, end, width / 90)) pen.fillText(number(value), x(value), height - bottom + 12);
    pen.fillText(labels.x, (left + width) / 2, height - 8);
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.fillText(labels.y, (bottom - height - top) / 2, 7, height - bottom);
    pen.restore();
    pen.clip(new Path2D(`M${left - 1},${top}H${width}V${height - bottom}H${left - 1}Z`));
    if (cursor !== null) {
      pen.strokeStyle = theme("soft");
      pen.stroke(new Path2D(`M${x(cursor)},0V${height}`));
    }
    names.forEach((_, line) => {
      let before = null;
      pen.beginPath();
      for (const point of points) {
        const value = point[line + 1];
        if (before !== null) pen.lineTo(x(point[0]), y(before));
        if (value !== null) pen[before === null ? "moveTo" : "lineTo"](x(point[0]), y(value));
        before = value;
      }
      Object.assign(pen, { strokeStyle: theme(`line-${line % 4}`), lineWidth: 2 }).stroke();
    });
  }
  // `all` fixes the axes, `drawn` are the points to draw, and `now` is the one to read out.
  function show(lines, all, drawn, now, at = null) {
    [names, frame, points, cursor] = [lines, all, drawn, at];
    const reading = (value) => (typeof value === "number" ? number(value) : "none");
    legend.replaceChildren(...names.map((name, line) => make("span", { style: `color: ${colour(line)}` }, ` · ${name === title ? "" : name} ${reading(now?.[line + 1])}`)));
    redraw();
  }
  return [make("figure", {}, make("figcaption", {}, title, legend), canvas), show];
}

function curves(title, style) {
  let whole = [];
  const [figure, show] = chart(title, { ...style, end: () => whole.at(-1)?.[0] });
  return [figure, (items, last) => show(style.lines, closeBounds((whole = last)), items, items.at(-1))];
}
