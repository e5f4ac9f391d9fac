// Sends what a person decides or says, and guards against a press that was not meant.

import { describeExcess, writeDraft } from "./drafts.js";
import { describeLineNoteExcess, discardLineNotes, listLineNotes } from "./notes.js";
import { $, NoAnswer, all, ask, make, sleep } from "./page.js";

const SETTLE_MS = 1000;
const SEND_MS = 120000; // filing a ticket may wait for a code host
const CHANGED = "This ticket has changed since you first saw it here. Look at it again.";
const BACK = "NEXUS answers again. Your press may not have arrived, so look, and press once more if need be.";
const unsettled = new Set();
const unanswered = new Set();

const forms = () => all("form.decision");
const placeOf = (form) => `${form.dataset.version} ${Math.round(form.getBoundingClientRect().top + scrollY)}`;
const isHeld = (form) => [...unsettled].some((one) => one.form === form);
const markHeld = (form) => form.setAttribute("aria-disabled", isHeld(form));

// For each ticket, this tab remembers the version that its reader is known to have seen.
const markSeen = (form) => sessionStorage.setItem(form.id, form.dataset.version);
const hasChanged = (form) => "version" in form.dataset && sessionStorage.getItem(form.id) !== form.dataset.version;

function complain(form, text) {
  unanswered.delete(form);
  $(".complaint[role=alert]", form).textContent = text;
}

function warnOfChanges() {
  for (const form of forms()) {
    if (!sessionStorage.getItem(form.id)) markSeen(form);
    if (hasChanged(form)) complain(form, CHANGED);
  }
}

async function hold(form, until) {
  const mine = { form };
  unsettled.add(mine);
  markHeld(form);
  await until;
  unsettled.delete(mine);
  markHeld(form);
}

// A click that was meant for one ticket must not land on the next, which has slid under it.
export function guardForms(update) {
  const before = new Map(forms().map((form) => [form, placeOf(form)]));
  update();
  warnOfChanges();
  for (const form of forms()) {
    if (before.get(form) !== placeOf(form)) hold(form, sleep(SETTLE_MS));
    else if (isHeld(form)) markHeld(form); // the update has taken its mark away
  }
}

export const sayThatNexusIsBack = () => [...unanswered].forEach((form) => complain(form, BACK));

function announce(words) {
  const said = make("span", {}, words);
  $("#said").replaceChildren(said);
  setTimeout(() => said.remove(), 6000);
}

// Returns the reply, or nothing once the form says why there is none.
async function send(form, path, body) {
  const long = all("[data-limit]", form).find(describeExcess);
  if (long) {
    complain(form, `Nothing was sent. ${describeExcess(long)}`);
    return long.focus();
  }
  try {
    const headers = { "Content-Type": "application/json" };
    const signal = AbortSignal.timeout(SEND_MS);
    const reply = await (await ask(path, { method: "POST", headers, body: JSON.stringify(body), signal })).json();
    for (const field of all("[data-draft]", form)) writeDraft(field.dataset.draft, "");
    form.reset();
    complain(form, "");
    return reply;
  } catch (error) {
    complain(form, error.message);
    if (error instanceof NoAnswer) unanswered.add(form);
  }
}

// The form stays held until the page has gone, or else a second press could file a second ticket.
function goToTicket({ id, notices = [] }) {
  sessionStorage.setItem("notices", notices.join(" "));
  location.assign(`/tickets/${id}`);
  return new Promise((done) => addEventListener("pageshow", done, { once: true }));
}

async function start(form) {
  const fields = all("[name]", form).filter((field) => (field.type === "checkbox" ? field.checked : field.value));
  const valueOf = (field) => ({ checkbox: true, number: Number(field.value) })[field.type] ?? field.value;
  const reply = await send(form, `/api/v1${form.dataset.route}`, Object.fromEntries(fields.map((field) => [field.name, valueOf(field)])));
  if (reply) await goToTicket(reply);
}

async function decide(form, button, refresh) {
  const { ticket, version } = form.dataset;
  const { needs, drops, despite, confirm: question, done } = button.dataset;
  const notes = new FormData(form).get("notes")?.trim() ?? "";
  const pending = listLineNotes(ticket);
  const lines = "lines" in button.dataset ? pending : [];
  if (!notes && !lines.length && needs) {
    complain(form, needs);
    return $("[name=notes]", form).focus();
  }
  if (describeLineNoteExcess(lines)) return complain(form, `Nothing was sent. ${describeLineNoteExcess(lines)}`);
  if (notes && drops) return complain(form, drops);
  if (hasChanged(form)) {
    markSeen(form);
    return complain(form, `Nothing was done. ${CHANGED} Then press once more.`);
  }
  const doubts = [question, (notes || pending.length) && despite].filter(Boolean);
  if (doubts.length && !confirm(doubts.join("\n\n"))) return;
  const body = { version: version && Number(version), notes, line_notes: lines.length ? lines : undefined };
  const reply = await send(form, `/api/v1/tickets/${ticket}/${button.value}`, body);
  if (reply && button.value === "ask") return goToTicket(reply);
  if (reply) {
    if (lines.length) discardLineNotes(ticket);
    sessionStorage.removeItem(form.id);
    announce(`${reply.id} is ${done}.`);
  }
  await refresh();
  if (!form.isConnected) $("#main").focus({ preventScroll: true });
}

export function watchForms(refresh) {
  if ($("#tabs")) forms().forEach(markSeen); // opening its own page is looking at it
  warnOfChanges();
  if (sessionStorage.getItem("notices")) announce(sessionStorage.getItem("notices"));
  sessionStorage.removeItem("notices");
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (!form.matches(".decision, .start")) return;
    event.preventDefault();
    if (!isHeld(form)) hold(form, form.matches(".start") ? start(form) : decide(form, event.submitter, refresh));
  });
}
