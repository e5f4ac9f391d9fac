// Runs in the page: what is painted, in which colours and fonts, and what does not fit.
// It only measures. ui_audit.py judges.
() => {
  const root = document.documentElement;
  const probe = root.appendChild(document.createElement("openflows-probe"));
  const known = new Map();
  const rgba = (colour) => {
    if (!known.has(colour)) {
      probe.style.color = `color-mix(in srgb, ${colour}, ${colour})`; // any notation, as sRGB
      const [r, g, b, a = 1] = getComputedStyle(probe).color.match(/-?[\d.]+(e-?\d+)?/g).map(Number);
      known.set(colour, [...[r, g, b].map((c) => Math.round(255 * Math.min(1, Math.max(0, c)))), a]);
    }
    return known.get(colour);
  };
  const within = (node) =>
    [...node.querySelectorAll("*")].flatMap((e) => [e, ...(e.shadowRoot ? within(e.shadowRoot) : [])]);
  const lineage = (e) => (e ? [e, ...lineage(e.parentElement ?? e.getRootNode().host)] : []);
  const name = (e) => e.localName + (e.id ? `#${e.id}` : e.classList[0] ? `.${e.classList[0]}` : "");
  const isSpeck = (e) => e.offsetWidth <= 1 && e.offsetHeight <= 1; // for screen readers alone
  const isShown = (e) => {
    const box = e.getBoundingClientRect();
    return (
      e.checkVisibility({ opacityProperty: true, visibilityProperty: true }) &&
      box.width * box.height > 0 && box.right > 0 && box.bottom + scrollY > 0 &&
      !lineage(e).some((a) => isSpeck(a) && getComputedStyle(a).overflowX !== "visible")
    );
  };
  const FIELDS =
    "select, textarea, input:not([type=checkbox], [type=radio], [type=range], [type=color], [type=image])";
  const words = (e) => [...e.childNodes].filter((n) => n.nodeType === Node.TEXT_NODE && n.data.trim());

  const paints = (e, style, hasText) => {
    if (e instanceof SVGGeometryElement || e instanceof SVGTextContentElement)
      return [style.fill, style.stroke].filter((paint) => CSS.supports("color", paint));
    const sides = ["Top", "Right", "Bottom", "Left"].filter((s) => parseFloat(style[`border${s}Width`]));
    const isNative = e.matches("input") && !e.matches(FIELDS) && style.appearance !== "none";
    if (isNative) return [];
    return [style.backgroundColor, ...sides.map((s) => style[`border${s}Color`]), ...(hasText ? [style.color] : [])];
  };

  // Text that a box cuts through, with no way to scroll to the rest and no ellipsis.
  const isCut = (e) =>
    words(e).some((node) => {
      const range = document.createRange();
      range.selectNodeContents(node);
      const text = range.getBoundingClientRect();
      for (const around of lineage(e)) {
        const style = getComputedStyle(around);
        if (/auto|scroll/.test(style.overflowX) || style.textOverflow === "ellipsis") return false;
        const edge = around.getBoundingClientRect().right;
        if (style.overflowX !== "visible" && text.left < edge && text.right > edge + 1) return true;
      }
      return false;
    });
  const sticksOut = (e) =>
    e.getBoundingClientRect().left + Math.max(e.scrollWidth, e.offsetWidth ?? 0) > root.clientWidth + 1 &&
    lineage(e).every((a) => a === e || a.matches("html, body") || getComputedStyle(a).overflowX === "visible");

  const shown = within(document).filter((e) => e !== probe && isShown(e));
  const elements = shown.map((e) => {
    const style = getComputedStyle(e);
    const hasText = words(e).length > 0 || e.matches(FIELDS);
    const size = parseFloat(style.fontSize);
    return {
      name: name(e),
      colours: paints(e, style, hasText).map(rgba).filter((colour) => colour[3] > 0),
      sticks_out: sticksOut(e) && ![...e.children].some(sticksOut),
      text: !hasText ? null : {
        colour: rgba(e instanceof SVGElement && CSS.supports("color", style.fill) ? style.fill : style.color),
        family: style.fontFamily,
        is_large: size >= 24 || (size >= 18.66 && style.fontWeight >= 700),
        is_cut: isCut(e),
        is_disabled: Boolean(e.closest(":disabled, [aria-disabled=true]")),
        layers: lineage(e).map((a) => getComputedStyle(a)).map((s) => ({
          colour: rgba(s.backgroundColor),
          opacity: Number(s.opacity),
          has_image: s.backgroundImage !== "none",
        })),
      },
    };
  });
  const scrolls = ![root, document.body].some((e) => e && /hidden|clip/.test(getComputedStyle(e).overflowX));
  return {
    elements,
    canvas: rgba("Canvas"),
    is_blank: !elements.some((e) => e.text) && !shown.some((e) => e.matches("img, svg, canvas, video, iframe")),
    layout_width: root.clientWidth,
    content_width: scrolls ? root.scrollWidth : root.clientWidth,
  };
};
