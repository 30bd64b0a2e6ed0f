const WATCH_MILLISECONDS = 1500;
let [player, showDetail] = [null, null];

// In a report, an episode opens within the page.
function reportDetail(root, { table, notes, reels }) {
  const featured = [...document.querySelectorAll("#featured a")];
  let shown = null;
  return (isAsked) => {
    const key = address.get("episode") ?? featured[0]?.hash.split("=")[1];
    if (isAsked && address.get("episode") !== null) root.focus();
    if (key === undefined || key === shown) return;
    const [row, reel, [message, printed]] = [table.keys.indexOf(Number((shown = key))), reels[key], notes[key] ?? []];
    for (const link of featured) link.setAttribute("aria-current", link.hash === `#episode=${key}`);
    const facts = table.columns.filter(({ title }) => row >= 0 && ["Task", "Seat", "Status", "Score", "Steps"].includes(title)).map((column) => {
      const value = cellOf(column, row);
      return make("div", {}, make("dt", {}, column.title), make("dd", {}, typeof value === "number" ? number(value) : value));
    });
    const part = (id, heading, tag, text) => (text ? make("div", { id }, make("h3", {}, heading), make(tag, { class: "text", tabindex: 0 }, text)) : "");
    const screen = make("div", {}, make("p", { class: "note" }, "This file plays only the best, the median and the worst episode. To play any other, run: tiltyard view FOLDER"));
    root.hidden = false;
    root.replaceChildren(
      make("dl", { class: "figures" }, ...facts),
      part("task", "Task", "p", row >= 0 && cellOf(table.texts, row)),
      screen,
      part("failure", "Why it failed", "pre", message),
      part("printed", "The end of its printed output", "pre", printed),
    );
    player = reel ? new Player(screen, [reel], reel.steps) : null;
    if (isAsked) root.focus();
  };
}

function start() {
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("data")?.textContent ?? "{}");
  document.querySelectorAll("table.sortable").forEach(sortableRows);
  if (data.table) dataTable(byId("table"), data.table);
  if (byId("player")) player = new Player(byId("player"), data.reels, 0);
  if (byId("detail")) (showDetail = reportDetail(byId("detail"), data))(address.get("episode") !== null);
  if (byId("game")) new Game(byId("game"));
}

// Follows a folder that is being judged or checked. A page with a player keeps its place in it.
async function watch() {
  const page = document.getElementById("page");
  const now = document.hidden ? null : await fetchJson(page.dataset.watch).catch(() => null);
  const badge = document.getElementById("status");
  if (now?.label && badge) Object.assign(badge, { textContent: now.label, className: `badge ${now.tone}` });
  if (now && now.version !== page.dataset.version && !player && !document.activeElement.matches("select")) {
    const response = await fetch(location.href).catch(() => null);
    if (response?.ok) {
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("page");
      const [focused, scrolled] = [document.activeElement, scrollY];
      page.replaceWith(fresh);
      start();
      const same = focused.id ? document.getElementById(focused.id) : [...document.links].find((link) => link.href === focused.href);
      same?.focus({ preventScroll: true });
      scrollTo(0, scrolled);
    }
  }
  setTimeout(watch, WATCH_MILLISECONDS);
}

addEventListener("keydown", (event) => player?.press(event));
addEventListener("hashchange", () => {
  showDetail?.(true);
  if (address.get("step") !== null) player?.seek(parseInt(address.get("step")) || 0);
});
start();
if (document.getElementById("page").dataset.watch) setTimeout(watch, 300);
