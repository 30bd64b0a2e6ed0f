const ROWS_PER_PAGE = 20;
const MAX_MENU_ITEMS = 1000;
const compareText = new Intl.Collator("en", { numeric: true }).compare;

const cellOf = (column, row) => (column.codes ? column.values[column.codes[row]] : column.values[row]);

function sortButton(heading, id, sort) {
  heading.replaceChildren(make("button", { id }, ...heading.childNodes));
  heading.onclick = () => sort(heading.getAttribute("aria-sort") === "ascending" ? -1 : 1);
}

function markSorted(headings, sorted, sign) {
  for (const heading of headings) heading.removeAttribute("aria-sort");
  sorted?.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

// An empty cell comes last in either order.
function ordering(isNumber, sign) {
  const compare = isNumber ? (a, b) => a - b : compareText;
  return (a, b) => (a === null) - (b === null) || (a === null ? 0 : sign * compare(a, b));
}

// Lets the headings of a table that came as HTML sort its rows.
function sortableRows(table, index) {
  const headings = [...table.tHead.rows[0].cells];
  function sort(column, sign) {
    const isNumber = headings[column].classList.contains("number");
    function key(row) {
      const cell = row.cells[column];
      const text = cell?.colSpan === 1 ? (cell.dataset.value ?? cell.textContent.trim()) : "";
      const value = isNumber ? parseFloat(text.replaceAll(",", "")) : text;
      return text === "" || Number.isNaN(value) ? null : value;
    }
    const compare = ordering(isNumber, sign);
    table.tBodies[0].append(...[...table.tBodies[0].rows].sort((a, b) => compare(key(a), key(b))));
    markSorted(headings, headings[column], sign);
    address.set({ [`order${index}`]: sign * (column + 1) });
  }
  headings.forEach((heading, column) => {
    if (heading.textContent) sortButton(heading, `sort-${index}-${column}`, (sign) => sort(column, sign));
  });
  const order = Number(address.get(`order${index}`));
  if (headings[Math.abs(order) - 1]) sort(Math.abs(order) - 1, Math.sign(order));
}

// Returns the part of a text in which a search has found something, or else its end.
function excerpt(text, words) {
  const at = words.length ? text.toLowerCase().indexOf(words[0]) : -1;
  const start = Math.max(at < 0 ? text.length - 90 : at - 30, 0);
  return (start ? "…" : "") + text.slice(start, start + 90) + (start + 90 < text.length ? "…" : "");
}

// A table of any length, of which one page at a time is in the document.
function dataTable(root, { columns, link, keys, texts, order }) {
  const isNumber = columns.map(({ values }) => values.some((value) => typeof value === "number"));
  const cell = (tag, at, ...content) => make(tag, { class: isNumber[at] ? "number" : "" }, ...content);
  const headings = columns.map(({ title }, at) => cell("th", at, title));
  const filters = columns.filter((each) => each.filters && each.values.length > 1);
  const [body, count] = [make("tbody"), make("span", { class: "note", role: "status" })];
  const sorted = [...keys.keys()];
  let [shown, words, searched] = [sorted, [], null];

  function sort() {
    const [, minus, title] = /^(-?)(.*)$/s.exec(address.get("sort") ?? (order ? `-${order}` : ""));
    const at = columns.findIndex((column) => column.title === title);
    markSorted(headings, headings[at], minus ? -1 : 1);
    if (at < 0) return;
    const [compare, cells] = [ordering(isNumber[at], minus ? -1 : 1), keys.map((_, row) => cellOf(columns[at], row))];
    sorted.sort((a, b) => compare(cells[a], cells[b]) || a - b);
  }
  function filter() {
    words = (address.get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length) searched ??= [texts, columns[0]].map((each) => ({ ...each, values: each.values.map((text) => text.toLowerCase()) }));
    const chosen = filters.map((column) => [column, address.get(column.title)]).filter(([, value]) => value !== null);
    shown = sorted.filter(
      (row) =>
        chosen.every(([column, value]) => cellOf(column, row) === value) &&
        words.every((word) => searched.some((column) => cellOf(column, row).includes(word))),
    );
  }
  function line(row) {
    const href = link.startsWith("#") ? address.with({ episode: keys[row], step: null }) : link.replace("{}", keys[row]);
    const anchor = make("a", { href, id: `row-${keys[row]}` }, cellOf(columns[0], row));
    const text = make("div", { class: "note excerpt" }, excerpt(cellOf(texts, row), words));
    const others = columns.slice(1).map((column, at) => {
      const value = cellOf(column, row);
      return cell("td", at + 1, typeof value === "number" ? number(value) : (value ?? ""));
    });
    const onclick = (event) => event.target.closest("a") || String(getSelection()) || anchor.click();
    return make("tr", { class: "leads", onclick }, cell("td", 0, anchor, text), ...others);
  }
  const page = () => clamp(parseInt(address.get("page")) || 1, 1, Math.ceil(shown.length / ROWS_PER_PAGE) || 1);
  function show() {
    const first = (page() - 1) * ROWS_PER_PAGE;
    const rows = shown.slice(first, first + ROWS_PER_PAGE);
    body.replaceChildren(...rows.map(line));
    count.textContent = rows.length
      ? `${number(first + 1)} to ${number(first + rows.length)} of ${number(shown.length)}`
      : "Nothing matches.";
    back.setAttribute("aria-disabled", first === 0);
    forward.setAttribute("aria-disabled", first + rows.length === shown.length);
  }
  function change(changes, ...steps) {
    address.set({ page: null, ...changes });
    for (const step of [...steps, show]) step();
  }

  const [back, forward] = ["Previous", "Next"].map((text, at) =>
    make("button", { id: `page-${text}`, onclick: () => change({ page: Math.max(page() + 2 * at - 1, 1) }) }, text),
  );
  headings.forEach((heading, at) =>
    sortButton(heading, `sort-${at}`, (sign) => change({ sort: (sign < 0 ? "-" : "") + columns[at].title }, sort, filter)),
  );
  const search = make("input", { id: "search", type: "search", placeholder: "Search the tasks", "aria-label": "Search the tasks" });
  search.value = address.get("search") ?? "";
  search.oninput = () => change({ search: search.value }, filter);
  const menus = filters.map(({ title, values }, at) => {
    const options = values.toSorted(compareText).slice(0, MAX_MENU_ITEMS).map((value) => make("option", { value }, value));
    const menu = make("select", { id: `filter-${at}`, "aria-label": title }, make("option", { value: "" }, `${title}: all`), ...options);
    menu.value = address.get(title) ?? "";
    menu.onchange = () => change({ [title]: menu.value }, filter);
    return menu;
  });
  root.append(
    make("div", { class: "controls" }, search, ...menus),
    make("div", { class: "scroll" }, make("table", {}, make("thead", {}, make("tr", {}, ...headings)), body)),
    make("div", { class: "controls" }, back, forward, count),
  );
  for (const step of [sort, filter, show]) step();
}
