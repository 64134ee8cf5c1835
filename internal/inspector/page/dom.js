// The only way by which text gets into the page. Every string becomes a text node, never markup, and each character
// that shows nothing or changes the direction of text is spelt out.

import { hiddenCharacter } from "./hidden.js";

const hiddenCharacters = new RegExp(`(?:${hiddenCharacter}){1,1000}`, "gu");

/** Past so many marks in one text, the rest are spelt out but not highlighted, which bounds the elements. */
const maxMarks = 2000;

/** @typedef {Node | string | false | undefined} Child */

/**
 * Makes an element. The attributes must be the page's own, or numbers: a run's text goes in as a child.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    made.setAttribute(name, value);
  }
  fill(made, ...children);
  return made;
}

/**
 * Replaces an element's children.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children) {
    if (typeof child === "string") {
      appendText(parent, child);
    } else if (child) {
      parent.append(child);
    }
  }
}

/**
 * @param {Element} parent
 * @param {string} text
 */
function appendText(parent, text) {
  let done = 0;
  let marks = 0;
  for (const match of text.matchAll(hiddenCharacters)) {
    const mark = element("mark", { title: "Characters that would be invisible, or change the direction of text" });
    mark.append(spell(match[0]));
    parent.append(text.slice(done, match.index), mark);
    done = match.index + match[0].length;
    marks++;
    if (marks === maxMarks) {
      break;
    }
  }
  const rest = text.slice(done);
  parent.append(marks === maxMarks ? rest.replace(hiddenCharacters, spell) : rest);
}

/**
 * Returns characters as JSON would escape them.
 * @param {string} characters
 */
function spell(characters) {
  return characters
    .split("")
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .join("");
}

/** @param {string} text */
export function hasHiddenCharacters(text) {
  return text.search(hiddenCharacters) >= 0;
}

/**
 * Returns a block of JSON, or of other text. Each string is isolated, so that right-to-left letters in one cannot
 * move the numbers and keys around it. A text that is too long for that is laid out strictly from left to right.
 * @param {string} text
 */
export function jsonBlock(text) {
  const maxIsolated = 100_000;
  if (text.length > maxIsolated) {
    return element("pre", { class: "left-to-right" }, text);
  }
  const block = element("pre");
  let done = 0;
  // The closing quote is optional, so that a string which was cut is matched once and not from each quote in it.
  for (const match of text.matchAll(/"(?:[^"\\\n]|\\.)*"?/g)) {
    const end = match.index + match[0].length;
    appendText(block, text.slice(done, match.index));
    block.append(element("bdi", { dir: "ltr", class: text[end] === ":" ? "key" : "string" }, match[0]));
    done = end;
  }
  appendText(block, text.slice(done));
  return block;
}

/**
 * @param {string} label
 * @param {() => void} onClick
 * @param {string} className
 */
export function button(label, onClick, className = "") {
  const made = element("button", { type: "button", class: className }, label);
  made.addEventListener("click", onClick);
  return made;
}

/**
 * Returns one of the elements of index.html.
 * @template {HTMLElement} Type
 * @param {string} id
 * @param {new () => Type} type
 * @returns {Type}
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) {
    throw new Error(`The page has no ${id}`);
  }
  return found;
}

/**
 * Makes `children` those of `parent`. One that is there already is not moved if it need not be, so it keeps the focus.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of Array.from(parent.children)) {
    if (!wanted.has(child)) {
      child.remove();
    }
  }
  const focused = document.activeElement;
  children.forEach((child, i) => {
    if (parent.children[i] !== child) {
      parent.insertBefore(child, parent.children[i] ?? null);
    }
  });
  if (focused instanceof HTMLElement && focused !== document.activeElement && parent.contains(focused)) {
    focused.focus({ preventScroll: true });
  }
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Fills an element, unless it was last filled from the same data. So an update leaves alone what the person has
 * selected or opened there.
 * @param {Element} parent
 * @param {unknown} data
 * @param {() => Child[]} draw
 */
export function redraw(parent, data, draw) {
  const key = JSON.stringify([data]);
  if (drawnFrom.get(parent) !== key) {
    drawnFrom.set(parent, key);
    fill(parent, ...draw());
  }
}

/**
 * Tells a screen reader.
 * @param {string} text
 */
export function announce(text) {
  fill(byId("announcement", HTMLElement), text);
}
