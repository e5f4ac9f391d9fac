// Keeps a page up to date: it asks for the same page again, and changes what differs.

import { loadOpenFiles, showLastRead } from "./diff.js";
import { showDrafts } from "./drafts.js";
import { guardForms, sayThatNexusIsBack, watchForms } from "./forms.js";
import { followLog } from "./log.js";
import { morph } from "./morph.js";
import { showLineNotes } from "./notes.js";
import { $, ask, fill, parse, sleep } from "./page.js";
import { tellTimes } from "./times.js";

const POLL_MS = 2000;
let tag = null;
let turn = 0;

// The parts of a page that only this browser knows, or that load by themselves.
function showOwnParts() {
  showDrafts();
  showLineNotes();
  showLastRead();
  loadOpenFiles();
  tellTimes(document);
}

function takeIn(page) {
  tellTimes(page);
  document.title = page.title;
  guardForms(() => {
    for (const id of ["#top", "#main"]) morph($(id), $(id, page));
    showOwnParts();
  });
}

async function refresh() {
  const mine = ++turn;
  try {
    const reply = await ask(location.href, { headers: tag ? { "If-None-Match": tag } : {} });
    const html = reply.ok && (await reply.text());
    if (mine !== turn) return;
    sayThatNexusIsBack();
    fill($("#offline"), []);
    if (html) takeIn(parse(html));
    tag = reply.headers.get("ETag");
  } catch (error) {
    // An old request that fails late says nothing of how things are now.
    if (mine === turn) fill($("#offline"), [`This page is out of date. ${error.message}`]);
  }
  showOwnParts();
}

async function keepUp() {
  for (;;) {
    if ($("#log") && !document.hidden) await followLog($("#log")).catch(() => {}); // `refresh` says why
    await sleep(POLL_MS);
    if (!document.hidden) await refresh();
  }
}

document.addEventListener("visibilitychange", () => document.hidden || refresh());
watchForms(() => ((tag = null), refresh()));
showOwnParts();
keepUp();
