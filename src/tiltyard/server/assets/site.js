"use strict";
const LOCAL_TIME = new Intl.DateTimeFormat(undefined, {
  year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short",
});

function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time")) time.textContent = LOCAL_TIME.format(new Date(time.dateTime));
}

// A part with `data-refresh` is fetched again after so many seconds.
async function refresh() {
  const parts = [...document.querySelectorAll("[data-refresh]")];
  if (!parts.length) return;
  await new Promise((resolve) => setTimeout(resolve, 1000 * Math.min(...parts.map((part) => part.dataset.refresh))));
  const response = document.hidden ? null : await fetch(location.href).catch(() => null);
  if (response?.ok) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    showLocalTimes(page);
    for (const part of parts) {
      const [fresh, focused] = [page.getElementById(part.id), document.activeElement];
      const isTyping = part.contains(focused) && focused.matches("input, textarea");
      if (!fresh || isTyping || fresh.textContent === part.textContent) continue;
      part.replaceWith(fresh);
      const same = [...fresh.querySelectorAll("a, button")].find((each) => each.textContent === focused.textContent);
      if (!focused.isConnected) same?.focus({ preventScroll: true });
    }
  }
  refresh();
}

addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
addEventListener("change", ({ target }) => {
  const limit = target.form?.dataset.limit;
  if (limit) target.setCustomValidity(target.files?.[0]?.size > limit * 2 ** 20 ? `An upload may be at most ${limit} MB.` : "");
});
showLocalTimes(document);
refresh();
