// Makes a node like a fresh one in place, so that focus, typed text and open sections survive.

export function morph(old, fresh) {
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
  if ("own" in old.dataset) return; // its content is the scripts'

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
