// Keeps a page up to date, sends decisions, and follows a log. Other people's text is never parsed
// here: it comes as nodes that the server has escaped, or goes in as textContent.

const POLL_MS = 2000;
const SETTLE_MS = 1000;
const $ = (selector, within = document) => within.querySelector(selector);

// Times, as the reader would say them.

const FORMATS = {
  hour: { hour: "numeric", minute: "2-digit" },
  day: { month: "short", day: "numeric", timeZone: "UTC" },
  clock: { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" },
};

function ago(date) {
  const minutes = (Date.now() - date) / 60000;
  const span = Math.abs(minutes);
  if (span < 1) return "just now";
  const words = span < 60 ? `${Math.floor(span)} min` : span < 2880 ? `${Math.floor(span / 60)} h` : `${Math.floor(span / 1440)} days`;
  return minutes > 0 ? `${words} ago` : `in ${words}`;
}

function tellTimes(within) {
  for (const element of within.querySelectorAll("time")) {
    const date = new Date(element.dateTime);
    const format = FORMATS[element.dataset.style];
    const text = format ? date.toLocaleString(undefined, format) : ago(date);
    if (element.textContent === text) continue;
    element.textContent = text;
    element.title = date.toLocaleString();
  }
}

// Live updates. Nodes are changed in place, so focus, typed text and open sections survive.

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "style" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if ("own" in old.dataset) return; // its content is this script's

  const children = [...old.childNodes];
  const named = new Map(children.filter((node) => node.id).map((node) => [node.id, node]));
  const unnamed = children.filter((node) => !node.id);
  const wanted = [...fresh.childNodes].map((node) => {
    const twin = node.id ? named.get(node.id) : unnamed.shift();
    if (twin?.nodeName !== node.nodeName) return node;
    morph(twin, node);
    return twin;
  });
  // Elements stay where they are and text moves around them, since a moved one would lose focus.
  const kept = new Set(wanted.filter((node) => node.nodeType === Node.ELEMENT_NODE));
  children.filter((node) => !kept.has(node)).forEach((node) => node.remove());
  let next = old.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else old.insertBefore(node, next);
  }
}

const forms = () => [...document.querySelectorAll("form.decision")];
const placeOf = (form) => `${form.dataset.version} ${Math.round(form.getBoundingClientRect().top + scrollY)}`;
const CHANGED = "This ticket has changed since you first saw it here. Look at it again.";
const unsettled = new Set();
let tag = null;
let turn = 0;

// For each ticket, this tab remembers the version that its reader is known to have seen.
const markSeen = (form) => sessionStorage.setItem(form.id, form.dataset.version);
const hasChanged = (form) => sessionStorage.getItem(form.id) !== String(form.dataset.version);

function warnOfChanges() {
  for (const form of forms()) {
    if (!sessionStorage.getItem(form.id)) markSeen(form);
    if (hasChanged(form)) complain(form, CHANGED);
  }
}

function takeIn(page) {
  const before = new Map(forms().map((form) => [form, placeOf(form)]));
  tellTimes(page);
  document.title = page.title;
  for (const id of ["#top", "#main"]) morph($(id), $(id, page));
  warnOfChanges();
  for (const form of forms()) {
    // A click that was meant for one ticket must not land on the next, which has slid under it.
    if (before.get(form) !== placeOf(form)) hold(form, new Promise((done) => setTimeout(done, SETTLE_MS)));
  }
}

async function hold(form, until) {
  const mine = { form };
  const mark = () => form.setAttribute("aria-disabled", isHeld(form));
  unsettled.add(mine);
  mark();
  await until;
  unsettled.delete(mine);
  mark();
}

const isHeld = (form) => [...unsettled].some((one) => one.form === form);

async function ask(path, options = {}) {
  const reply = await fetch(path, { cache: "no-store", signal: AbortSignal.timeout(15000), ...options }).catch(() => {
    throw new Error("NEXUS does not answer.");
  });
  if (reply.ok || reply.status === 304) return reply;
  const said = await reply.json().catch(() => ({}));
  throw new Error(said.detail ?? `NEXUS answers with status ${reply.status}.`);
}

async function refresh() {
  const mine = ++turn;
  try {
    const reply = await ask(location.href, { headers: tag ? { "If-None-Match": tag } : {} });
    const html = reply.ok && (await reply.text());
    if (mine !== turn) return;
    if (html) takeIn(new DOMParser().parseFromString(html, "text/html"));
    tag = reply.headers.get("ETag");
    $("#offline").textContent = "";
  } catch (error) {
    const text = `This page is out of date. ${error.message}`;
    if ($("#offline").textContent !== text) $("#offline").textContent = text;
  }
  tellTimes(document);
}

// Decisions.

function complain(form, text) {
  $(".complaint", form).textContent = text;
}

async function decide(form, button) {
  const { ticket, version } = form.dataset;
  const { needs, drops, confirm: question, done } = button.dataset;
  const notes = new FormData(form).get("notes")?.trim() ?? "";
  if (!notes && needs) {
    complain(form, needs);
    return $("[name=notes]", form).focus();
  }
  if (notes && drops) return complain(form, drops);
  if (hasChanged(form)) {
    markSeen(form);
    return complain(form, `Nothing was done. ${CHANGED} Then press once more.`);
  }
  if (question && !confirm(question)) return;
  try {
    await ask(`/api/v1/tickets/${ticket}/${button.value}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ version: version && Number(version), notes }),
    });
    form.reset();
    complain(form, "");
    sessionStorage.removeItem(form.id);
    const said = ($("#said").textContent = `${ticket} is ${done}.`);
    setTimeout(() => $("#said").textContent === said && ($("#said").textContent = ""), 6000);
  } catch (error) {
    complain(form, error.message);
  }
  tag = null;
  await refresh();
  if (!form.isConnected) $("#main").focus({ preventScroll: true });
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches(".decision")) return;
  event.preventDefault();
  if (!isHeld(form)) hold(form, decide(form, event.submitter));
});

// The log.

let logAfter = "0-0";
let logAttempt = null;

async function followLog(log) {
  for (;;) {
    const { chunks, after } = await (await ask(`/api/v1/tickets/${log.dataset.ticket}/log?after=${logAfter}`)).json();
    if (!chunks.length) return;
    const follows = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    const add = (kind, text) => (log.appendChild(document.createElement(kind)).textContent = text);
    for (const { attempt, step, text } of chunks) {
      if (attempt !== logAttempt) add("h3", `${step.replace("_", " ")}, attempt ${attempt}`);
      logAttempt = attempt;
      add("pre", text);
    }
    logAfter = after;
    if (follows) log.scrollTop = log.scrollHeight;
  }
}

async function keepUp() {
  for (;;) {
    if ($("#log") && !document.hidden) await followLog($("#log")).catch(() => {}); // `refresh` says why
    await new Promise((done) => setTimeout(done, POLL_MS));
    if (!document.hidden) await refresh();
  }
}

document.addEventListener("visibilitychange", () => document.hidden || refresh());
if ($("#tabs")) forms().forEach(markSeen); // opening its own page is looking at it
warnOfChanges();
tellTimes(document);
keepUp();
