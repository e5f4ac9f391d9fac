// What the other scripts share. Other people's text is never parsed in any of them: it comes as
// nodes that the server has escaped, or goes in as text.

export const $ = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];
export const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
export const parse = (html) => new DOMParser().parseFromString(html, "text/html");
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function button(label, action) {
  const element = make("button", { type: "button", class: "plain" }, label);
  element.addEventListener("click", action);
  return element;
}

// Nodes are replaced only if they would read differently, so that focus and a selection survive.
export function fill(element, nodes) {
  if (element.textContent !== nodes.map((node) => node.textContent ?? node).join("")) element.replaceChildren(...nodes);
}

export class NoAnswer extends Error {}

export async function ask(path, options = {}) {
  const reply = await fetch(path, { cache: "no-store", signal: AbortSignal.timeout(15000), ...options }).catch(() => {
    throw new NoAnswer("NEXUS does not answer.");
  });
  if (reply.ok || reply.status === 304) return reply;
  const said = await reply.json().catch(() => ({}));
  throw new (reply.status >= 500 ? NoAnswer : Error)(said.detail ?? `NEXUS answers with status ${reply.status}.`);
}
