"use strict";
// Whatever comes from a run enters the page as a text node, and never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const SVG_TAGS = new Set(["svg", "line", "polyline", "text", "circle"]);
const ROWS_PER_PAGE = 15;
const FRAME_MILLISECONDS = 110;

function make(tag, attributes, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function number(value) {
  const digits = Math.abs(value) >= 1000 ? { maximumFractionDigits: 1 } : { maximumSignificantDigits: 4 };
  return value.toLocaleString("en", digits);
}

// Returns a chart of all moments, and the function that moves its cursor to one.
function chart(title, moments) {
  const [width, height, left] = [480, 130, 64];
  const lines = new Map();
  for (const moment of moments) {
    for (const [name, value] of Object.entries(moment.charts[title] ?? {})) {
      lines.set(name, [...(lines.get(name) ?? []), [moment.step, value]]);
    }
  }
  const values = [...lines.values()].flat().map(([, value]) => value);
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 0];
  const x = (step) => left + ((width - left) * step) / (moments.at(-1).step || 1);
  const y = (value) => 16 + (height - 22) * (high > low ? (high - value) / (high - low) : 0.5);
  const colour = (index) => `var(--line-${index % 4})`;
  const cursor = make("line", { class: "mark", y1: 10, y2: height, opacity: 0.3 });
  const svg = make("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title });
  for (const value of new Set([low, high])) {
    svg.append(
      make("line", { class: "axis", x1: left, x2: width, y1: y(value), y2: y(value) }),
      make("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, number(value)),
    );
  }
  [...lines.values()].forEach((line, index) => {
    const points = line.map(([step, value]) => `${x(step)},${y(value)}`).join(" ");
    svg.append(make("polyline", { points, fill: "none", stroke: colour(index), "stroke-width": 2 }));
  });
  svg.append(cursor);
  const caption = make("figcaption", {});
  function show(moment) {
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, x(moment.step));
    const readings = [...lines.keys()].map((name, index) => {
      const value = moment.charts[title]?.[name];
      const text = ` · ${name} ${typeof value === "number" ? number(value) : "none"}`;
      return make("span", { style: `color: ${colour(index)}` }, text);
    });
    caption.replaceChildren(title, ...readings);
  }
  return [make("figure", {}, caption, svg), show];
}

function player(root, playback) {
  const last = playback.moments.at(-1);
  const pictures = make("div", { class: "pictures" });
  const details = make("div", { class: "columns" });
  const views = [];
  for (const caption of Object.keys(last.pictures)) {
    const image = make("img", { alt: caption });
    image.onload = () => image.classList.toggle("small", image.naturalHeight < 240);
    pictures.append(make("figure", {}, make("figcaption", {}, caption), image));
    views.push((moment) => (image.src = `data:image/webp;base64,${playback.pictures[moment.pictures[caption]]}`));
  }
  for (const heading of Object.keys(last.texts)) {
    const text = make("p", { class: "text" });
    details.append(make("div", {}, make("h3", {}, heading), text));
    views.push((moment) => (text.textContent = playback.texts[moment.texts[heading]]));
  }
  for (const title of Object.keys(last.charts)) {
    const [figure, show] = chart(title, playback.moments);
    details.append(figure);
    views.push(show);
  }
  const end = playback.moments.length - 1;
  const scrubber = make("input", { type: "range", min: 0, max: end, value: end, "aria-label": "Step" });
  const button = make("button", {}, "Play");
  const label = make("span", { class: "note" });
  let timer = null;
  function show() {
    const moment = playback.moments[scrubber.value];
    for (const view of views) view(moment);
    label.textContent = `step ${number(moment.step)} of ${number(last.step)}`;
  }
  function pause() {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  }
  function advance() {
    scrubber.stepUp();
    show();
    if (scrubber.valueAsNumber === end) pause();
  }
  button.onclick = () => {
    if (timer) return pause();
    if (scrubber.valueAsNumber === end) scrubber.value = 0;
    show();
    timer = setInterval(advance, FRAME_MILLISECONDS);
    button.textContent = "Pause";
  };
  scrubber.oninput = () => {
    pause();
    show();
  };
  root.append(pictures, make("div", { class: "controls" }, button, scrubber, label), details);
  show();
}

function sortableTable(root, { columns, rows }) {
  const isNumber = columns.map((_, column) => rows.some((row) => typeof row[column] === "number"));
  const cell = (tag, column, content) => make(tag, { class: isNumber[column] ? "number" : "" }, content);
  const compareText = new Intl.Collator("en", { numeric: true }).compare;
  const [body, label] = [make("tbody", {}), make("span", { class: "note" })];
  const [back, forward] = ["Previous", "Next"].map((text) => make("button", {}, text));
  let first = 0;
  function show(start) {
    first = start;
    const page = rows.slice(first, first + ROWS_PER_PAGE);
    const text = (value) => (typeof value === "number" ? number(value) : (value ?? ""));
    body.replaceChildren(
      ...page.map((row) => make("tr", {}, ...row.map((value, column) => cell("td", column, text(value))))),
    );
    label.textContent = `${number(first + 1)} to ${number(first + page.length)} of ${number(rows.length)}`;
    back.disabled = first === 0;
    forward.disabled = first + page.length === rows.length;
  }
  const headings = columns.map((name, column) => cell("th", column, make("button", {}, name)));
  headings.forEach((heading, column) => {
    heading.onclick = () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const compare = isNumber[column] ? (a, b) => a - b : compareText;
      rows.sort((a, b) => (a[column] === null) - (b[column] === null) || sign * compare(a[column], b[column]));
      show(0);
    };
  });
  back.onclick = () => show(first - ROWS_PER_PAGE);
  forward.onclick = () => show(first + ROWS_PER_PAGE);
  const table = make("table", {}, make("thead", {}, make("tr", {}, ...headings)), body);
  root.append(make("div", { class: "scroll" }, table), make("div", { class: "controls" }, back, forward, label));
  show(0);
}

for (const root of document.querySelectorAll("[data-playback]")) player(root, data.playbacks[root.dataset.playback]);
if (data.table) sortableTable(document.getElementById("episodes"), data.table);
const tabs = [...document.querySelectorAll("button[aria-controls]")];
for (const chosen of tabs) {
  chosen.onclick = () => {
    for (const tab of tabs) {
      tab.setAttribute("aria-pressed", tab === chosen);
      document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
  };
}
