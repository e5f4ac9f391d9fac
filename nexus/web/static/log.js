// Follows a ticket's log.

import { ask, make } from "./page.js";
import { tellTimes } from "./times.js";

let position = "0-0";
let heading = null;

function append(log, { attempt, step, try_number, at, text }) {
  if (heading !== `${attempt} ${step}`) {
    log.append(make("h3", {}, step.replaceAll("_", " ") + (try_number > 1 ? `, attempt ${try_number}` : "")));
    heading = `${attempt} ${step}`;
  }
  const time = at ? [make("time", { datetime: new Date(at * 1000).toISOString(), "data-style": "time" })] : [];
  tellTimes(log.appendChild(make("div", {}, ...time, make("pre", {}, text))));
}

export async function followLog(log) {
  for (;;) {
    const { chunks, after } = await (await ask(`/api/v1/tickets/${log.dataset.ticket}/log?after=${position}`)).json();
    if (!chunks.length) return;
    const follows = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    const isFirst = position === "0-0";
    for (const chunk of chunks) append(log, chunk);
    position = after;
    if (follows) log.scrollTop = log.scrollHeight;
    if (isFirst) log.scrollIntoView({ block: "nearest" }); // or its end would be below the window's
  }
}
