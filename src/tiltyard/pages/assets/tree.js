// Returns each node's place across, from 0 to 1. Nodes are [parent, depth], with parents first.
function treeLayout(nodes) {
  const widths = nodes.map(() => 0);
  let total = 0;
  for (let node = nodes.length - 1; node >= 0; node--) {
    widths[node] ||= 1;
    if (nodes[node][0] === null) total += widths[node];
    else widths[nodes[node][0]] += widths[node];
  }
  const next = new Map([[null, 0]]);
  return nodes.map(([parent], node) => {
    const start = next.get(parent);
    next.set(parent, start + widths[node]).set(node, start);
    return (start + widths[node] / 2) / total;
  });
}

function tree(title) {
  let [nodes, whole, across] = [[], [], []];
  const count = make("span");
  const [canvas, redraw] = sharpCanvas({ class: "chart", role: "img", "aria-label": title }, (pen, width, height, theme) => {
    const deepest = Math.max(extent(whole.map(([, depth]) => depth))[1], 1);
    const y = (depth) => 10 + ((height - 20) * depth) / deepest;
    const place = (node) => [48 + (width - 56) * across[node], y(nodes[node][1])];
    Object.assign(pen, { font: "12px system-ui", fillStyle: theme("soft"), strokeStyle: theme("soft"), textBaseline: "middle", textAlign: "right" });
    for (const depth of ticks(0, deepest, 4).filter(Number.isInteger)) pen.fillText(depth, 38, y(depth));
    pen.save();
    pen.rotate(-Math.PI / 2);
    Object.assign(pen, { textAlign: "center" }).fillText("Depth", -height / 2, 7);
    pen.restore();
    nodes.forEach(([parent], node) => parent !== null && pen.stroke(new Path2D(`M${place(parent)}L${place(node)}`)));
    nodes.forEach((_, node) => {
      const isLatest = node === nodes.length - 1;
      pen.beginPath();
      pen.arc(...place(node), isLatest ? 5 : whole.length > 300 ? 1.5 : 3, 0, 7);
      Object.assign(pen, { fillStyle: theme(isLatest ? "line-1" : "line-0") }).fill();
    });
  });
  // The whole tree fixes the places, so that no node moves as it grows.
  function show(items, last) {
    if (whole !== last) across = treeLayout((whole = last));
    nodes = items;
    count.replaceChildren(` · ${number(nodes.length)} nodes branched on`, make("span", { style: `color: ${colour(1)}` }, " · the latest"));
    redraw();
  }
  return [make("figure", {}, make("figcaption", {}, title, count), canvas), show];
}
