// Loads a file's lines once it is open, and remembers which commit's diff this person last read.

import { offerNotes } from "./notes.js";
import { $, all, ask, fill, make, parse } from "./page.js";

const loaded = new WeakSet();

async function load(lines, start) {
  const html = await (await ask(`${lines.dataset.source}&start=${start}`)).text();
  all(":scope > .rest", lines).forEach((node) => node.remove());
  lines.append(...parse(html).body.children);
  offerNotes(lines);
}

export function loadOpenFiles() {
  for (const lines of all("details[open] > .lines").filter((each) => !loaded.has(each))) {
    loaded.add(lines);
    load(lines, 0).catch((error) => {
      loaded.delete(lines); // so the next update tries again
      fill(lines, [make("p", { class: "rest complaint" }, error.message)]);
    });
  }
}

document.addEventListener("toggle", loadOpenFiles, true);
document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".rest button")) return;
  const lines = target.closest(".lines");
  const last = target.parentElement.previousElementSibling;
  target.disabled = true;
  try {
    await load(lines, target.dataset.start);
    last.tabIndex = -1; // the keyboard goes on from where the new lines begin
    last.focus({ preventScroll: true });
  } catch (error) {
    target.disabled = false;
    target.textContent = `${error.message} Try again`;
  }
});

const notice = $("#last-read");
const key = notice && `read ${JSON.stringify($("#top").dataset.person)} ${notice.dataset.ticket}`;
const readHeads = () => JSON.parse(localStorage.getItem(key) ?? "[]");

// Only opening the diff counts as reading it, and not an update of a page that was left open.
function markRead() {
  const [last] = readHeads();
  if (last !== notice.dataset.head) localStorage.setItem(key, JSON.stringify([notice.dataset.head, last]));
}

export function showLastRead() {
  if (!notice) return;
  const { ticket, head } = notice.dataset;
  const [last, before] = readHeads();
  const since = last !== head ? last : $("#totals") && before;
  if (!since || !head || new URLSearchParams(location.search).get("since") === since) return fill(notice, []);
  const link = make("a", { href: `/tickets/${ticket}?tab=diff&since=${encodeURIComponent(since)}` }, "See what changed since");
  fill(notice, [make("p", { class: "warning" }, `You last read the diff at ${since.slice(0, 10)}. `, link, ".")]);
}

try {
  if ($("#totals[data-read]")) markRead();
} catch {
  // The browser has no room, and the rest of the page does not depend on this.
}
