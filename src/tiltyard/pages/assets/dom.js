// Whatever comes from a run enters the page as a text node, and never as markup.
const SVG_TAGS = new Set(["svg", "g", "line", "path", "rect", "text", "circle"]);

function make(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

const SMALL = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const LARGE = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const number = (value) => (Math.abs(value) >= 1000 ? LARGE : SMALL).format(value);
const colour = (index) => `var(--line-${index % 4})`;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// A page keeps its state after the # of its address, so that it can be shared and returned to.
const address = {
  get: (name) => new URLSearchParams(location.hash.slice(1)).get(name),
  with(changes) {
    const all = new URLSearchParams(location.hash.slice(1));
    for (const [name, value] of Object.entries(changes)) {
      if (value === null || value === "") all.delete(name);
      else all.set(name, value);
    }
    return `#${all}`;
  },
  set: (changes) => history.replaceState(null, "", address.with(changes)),
};

// Returns a canvas that is sharp at any size, and the function that has it drawn again.
function sharpCanvas(attributes, draw) {
  const canvas = make("canvas", attributes);
  function redraw() {
    const { clientWidth: width, clientHeight: height } = canvas;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const styles = getComputedStyle(canvas);
    if (width) draw(pen, width, height, (name) => styles.getPropertyValue(`--${name}`));
  }
  new ResizeObserver(redraw).observe(canvas);
  return [canvas, redraw];
}
