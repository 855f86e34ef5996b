// Elements are built, never parsed from strings, so that users' text stays text.

/** `h("a.quiet", {href}, "text")`. The attributes may be left out; null and false are skipped. */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isShown));
}

function isShown(value) {
  return value != null && value !== false;
}

function fill(element, classes, parts) {
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (!isShown(value)) continue;
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  setChildren(element, parts);
  return element;
}

/** Runs a redraw, and then gives the focus to whatever took the focused element's place. */
export function keepingFocus(redraw) {
  const before = document.activeElement;
  const opened = [...document.querySelectorAll("details[open]")].map((details) => details.id);
  const { selectionStart, selectionEnd } = before;
  redraw();
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  if (before.isConnected) return;
  const identity = (element) => `${element.tagName} ${element.id || element.textContent}`;
  const focusable = document.querySelectorAll("a, button, input, select, summary, [tabindex]");
  const after = [...focusable].find((element) => identity(element) === identity(before));
  (after ?? document.querySelector("main")).focus({ preventScroll: true });
  if (selectionStart != null) after?.setSelectionRange(selectionStart, selectionEnd);
}
