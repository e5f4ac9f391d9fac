// Notes on lines of the diff. They are drafts until a form sends them all.

import { listDrafts, readDraft, writeDraft } from "./drafts.js";
import { $, all, button, counted, fill, make } from "./page.js";

const keysOf = (ticket) => listDrafts().filter((key) => key.startsWith(`${ticket} line `));
const read = (key) => JSON.parse(readDraft(key));
const describePlace = (note) => `${note.path}, ${note.is_removed ? "removed line" : "line"} ${note.line}`;

export const listLineNotes = (ticket) => keysOf(ticket).map(read);
export const discardLineNotes = (ticket) => keysOf(ticket).forEach(discard);

export function describeLineNoteExcess(notes) {
  const { most, longest } = notes.length ? $(".line-notes").dataset : {};
  const long = notes.find((note) => [...note.text].length > longest);
  if (long) return `The note on ${describePlace(long)} is over the limit of ${counted(Number(longest), "character")}.`;
  return notes.length > most ? `At most ${most} notes on lines can be sent at once.` : "";
}

function discard(key) {
  writeDraft(key, "");
  all(".editor").find((editor) => editor.dataset.key === key)?.remove();
  showLineNotes();
}

// Where a row is, and its key, which holds for as long as that file is unchanged.
function locate(row) {
  const file = row.parentElement.dataset;
  const isRemoved = !row.dataset.new;
  const line = Number(row.dataset.new || row.dataset.old);
  if (!line || (isRemoved && !file.base)) return null;
  const place = { path: isRemoved ? file.oldPath : file.path, line, commit: isRemoved ? file.base : file.head };
  const key = `${file.ticket} line ${file.path} ${String(line).padStart(9, "0")} ${isRemoved} ${file.hash}`;
  return { key, place: { ...place, is_removed: isRemoved, code: [...row.textContent.slice(1, 401)].slice(0, 200).join("") } };
}

function openEditor(row) {
  if (row.nextElementSibling?.matches(".editor")) return $("textarea", row.nextElementSibling);
  const { key, place } = locate(row);
  const limit = $(".line-notes").dataset.longest;
  const field = make("textarea", { rows: 2, "aria-label": `Note on ${describePlace(place)}`, "data-limit": limit });
  field.value = readDraft(key) && read(key).text;
  field.addEventListener("input", () => {
    writeDraft(key, field.value.trim() && JSON.stringify({ ...place, text: field.value }));
    showLineNotes();
  });
  const excess = make("p", { class: "complaint", role: "status" });
  const remove = button("Remove this note", () => (discard(key), $("summary", row.closest("details")).focus()));
  row.after(make("div", { class: "editor", "data-key": key }, field, excess, remove));
  return field;
}

// A click on a line's number is quickest. This is the way by keyboard.
function makeLinePicker(lines) {
  const number = make("input", { type: "number", min: 1, required: "" });
  const form = make("form", { class: "picker" }, make("label", {}, "Write a note on line", number), make("button", { class: "plain" }, "Add"));
  number.addEventListener("input", () => number.setCustomValidity(""));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const rows = ["new", "old"].map((side) => $(`[data-${side}="${number.valueAsNumber}"]`, lines));
    const row = rows.find((each) => each && locate(each));
    if (row) return openEditor(row).focus();
    number.setCustomValidity("That line is not shown here.");
    number.reportValidity();
  });
  return form;
}

export function offerNotes(lines) {
  if (!lines.matches(".noted")) return;
  const keys = new Set(keysOf(lines.dataset.ticket));
  for (const row of keys.size ? all("[data-new]", lines) : []) if (keys.has(locate(row)?.key)) openEditor(row);
  lines.append($(".picker", lines) ?? makeLinePicker(lines));
}

export function showLineNotes() {
  for (const place of all(".line-notes")) {
    const keys = keysOf(place.dataset.ticket);
    const rows = keys.map((key) => {
      const note = read(key);
      return make("li", {}, make("code", {}, describePlace(note)), ` ${note.text} `, button("Remove", () => discard(key)));
    });
    const heading = make("p", { class: "quiet" }, `${counted(keys.length, "unsent note")} on the diff. ${place.dataset.how}`);
    fill(place, keys.length ? [heading, make("ul", {}, ...rows)] : []);
  }
}

// The numbers are the row's own pseudo-elements, and the code is a child of it.
document.addEventListener("click", ({ target }) => {
  if (target.matches(".noted > [data-new]") && locate(target)) openEditor(target).focus();
});
