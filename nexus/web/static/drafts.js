// Keeps what a person has typed in this browser, until they send it, discard it or log out.

import { $, all, button, counted, fill, make } from "./page.js";

const prefix = `draft ${JSON.stringify($("#top").dataset.person)} `;
const unstored = new Map(); // what the browser had no room for lasts as long as the page
const restored = new WeakSet();

export const readDraft = (key) => unstored.get(key) ?? localStorage.getItem(prefix + key) ?? "";

export function writeDraft(key, text) {
  unstored.delete(key);
  localStorage.removeItem(prefix + key);
  try {
    if (text) localStorage.setItem(prefix + key, text);
  } catch {
    unstored.set(key, text);
  }
}

export function listDrafts() {
  const stored = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
  return [...stored.map((key) => key.slice(prefix.length)), ...unstored.keys()].sort();
}

// The server counts characters, and for a task, bytes. A paste is never cut to fit.
export function describeExcess(field) {
  const { limit, unit = "character" } = field.dataset;
  const size = unit === "byte" ? new Blob([field.value]).size : [...field.value].length;
  return size > limit ? `This is ${counted(size - limit, unit)} over the limit of ${Number(limit).toLocaleString("en")}. Shorten it.` : "";
}

function sayExcess(field) {
  fill(field.nextElementSibling, [describeExcess(field)]);
}

// A draft whose form has gone, as when a colleague decided first.
function showUnsent() {
  const place = $("#unsent");
  if (!place) return;
  const held = all("[data-draft]").map((field) => field.dataset.draft);
  const unsent = listDrafts().filter((key) => {
    const [ticket, kind] = key.split(" ");
    const isHere = place.dataset.ticket ? ticket === place.dataset.ticket : kind === "decision";
    return isHere && kind !== "line" && !held.includes(key);
  });
  const panels = unsent.map((key) => {
    const discard = button("Discard", () => (writeDraft(key, ""), showDrafts()));
    const words = `${key.split(" ")[0]} has moved on, and what you wrote was not sent. `;
    return make("div", { class: "panel attention" }, make("p", {}, words, discard), make("pre", {}, readDraft(key)));
  });
  fill(place, panels);
}

export function showDrafts() {
  for (const field of all("[data-draft]")) {
    if (!restored.has(field)) {
      // It may have been typed before the scripts had loaded.
      if (field.value && field.value !== field.defaultValue) writeDraft(field.dataset.draft, field.value);
      field.value ||= readDraft(field.dataset.draft);
      if (field.value) field.closest("details")?.setAttribute("open", "");
    }
    restored.add(field);
    sayExcess(field);
  }
  showUnsent();
}

document.addEventListener("input", ({ target }) => {
  if (target.dataset.draft) writeDraft(target.dataset.draft, target.value);
  if (target.dataset.limit) sayExcess(target);
});

// Another of the browser's tabs has changed one, or sent it.
addEventListener("storage", ({ key }) => {
  for (const field of all("[data-draft]")) {
    if (key === prefix + field.dataset.draft) field.value = readDraft(field.dataset.draft);
  }
  showDrafts();
});

$("#top form").addEventListener("submit", () => listDrafts().forEach((key) => writeDraft(key, "")));
