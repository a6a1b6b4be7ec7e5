// Selecting words in a document, by mouse or keyboard.
//
// The server counts in code points and the browser in UTF-16 units. A passage holds exactly its
// own characters and says where it starts, so each offset is counted from the start of a passage.

import { floor } from "./concordance.js";
import { load } from "./requests.js";

const $ = (selector) => document.querySelector(selector);
const passages = () => [...document.querySelectorAll("#text [data-start]")];
const WORD = /[\p{L}\p{M}\p{N}]+|\S/gu;
let shownPart = null;

/** How many UTF-16 units of a passage lie before a point. */
function unitsBefore(passage, node, offset) {
  const range = new Range();
  range.selectNodeContents(passage);
  const side = range.comparePoint(node, offset);
  if (side < 0) return 0;
  if (side === 0) range.setEnd(node, offset);
  return range.toString().length;
}

/** The parts of a range that fall in passages, as { passage, from, to } in UTF-16 units. */
function pieces(range) {
  return passages()
    .filter((passage) => range.intersectsNode(passage))
    .map((passage) => ({
      passage,
      from: unitsBefore(passage, range.startContainer, range.startOffset),
      to: unitsBefore(passage, range.endContainer, range.endOffset),
    }))
    .filter(({ from, to }) => from < to);
}

const selected = () => (getSelection().rangeCount ? pieces(getSelection().getRangeAt(0)) : []);

const codePoints = (passage, units) =>
  Number(passage.dataset.start) + [...passage.textContent.slice(0, units)].length;

function showSelection() {
  const box = $("#selection");
  if (!box) return;
  const parts = selected();
  const [first, last] = [parts[0], parts.at(-1)];
  const { start, end } = box.closest("form").elements;
  box.hidden = !first;
  start.value = first ? codePoints(first.passage, first.from) : "";
  end.value = last ? codePoints(last.passage, last.to) : "";
  $("#selected").textContent = parts.map((p) => p.passage.textContent.slice(p.from, p.to)).join(" ");
}

function point(passage, units, atEnd) {
  const walker = document.createTreeWalker(passage, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (units < node.length || (atEnd && units === node.length)) return [node, units];
    units -= node.length;
  }
}

function select({ passage, from, to }) {
  getSelection().setBaseAndExtent(...point(passage, from), ...point(passage, to, true));
  const { top, bottom } = getSelection().getRangeAt(0).getBoundingClientRect();
  if (top < 60 || bottom > floor() - 30) scrollBy(0, top - innerHeight / 3);
  showSelection();
}

const wordsOf = (passage) =>
  [...passage.textContent.matchAll(WORD)].map((m) => ({ passage, from: m.index, to: m.index + m[0].length }));

function wordsBeside(passage, forward) {
  const beside = forward ? passage.nextElementSibling : passage.previousElementSibling;
  return beside ? wordsOf(beside) : [];
}

/** Arrows go from word to word, starting at the current name. With Shift they move the end. */
function moveSelection(forward, extend) {
  const name = new Range();
  name.selectNodeContents($("#text [aria-current]") ?? document.head);
  const here = selected()[0] ?? pieces(name)[0];
  const words = (here ? [here.passage] : passages()).flatMap(wordsOf);
  let word = words[0];
  if (here && extend) {
    const end = forward ? words.find((w) => w.to > here.to) : words.findLast((w) => w.to < here.to);
    word = end?.to > here.from ? { ...here, to: end.to } : here;
  } else if (here) {
    word = forward ? words.find((w) => w.from > here.from) : words.findLast((w) => w.from < here.from);
    word ??= wordsBeside(here.passage, forward).at(forward ? 0 : -1);
  }
  if (word) select(word);
}

export function press(key, shiftKey) {
  if (!$("#selection")) return false;
  showSelection();
  if (key === "ArrowRight" || key === "ArrowLeft") moveSelection(key === "ArrowRight", shiftKey);
  else if ((key === "ArrowDown" || key === "ArrowUp") && selected().length) {
    const [word] = wordsBeside(selected()[0].passage, key === "ArrowDown");
    if (word) select(word);
  } else if (key === "Escape" && selected().length) {
    getSelection().removeAllRanges();
    showSelection();
  } else return false;
  return true;
}

/** Select the words that a link from the search names. */
function selectOffsets(start, end) {
  const passage = passages().find((p) => p.dataset.start <= start && start < codePoints(p, Infinity));
  if (!passage) return;
  const units = (offset) => [...passage.textContent].slice(0, offset - passage.dataset.start).join("").length;
  if (start < end) select({ passage, from: units(start), to: units(end) });
}

export function arrive() {
  const part = passages()[0]?.dataset.start;
  if (shownPart !== null && part !== shownPart) scrollTo(0, 0);
  shownPart = part;
  $("#text [aria-current]")?.scrollIntoView({ block: "nearest" });
  const { offset, selectionEnd } = $("form.desk").dataset;
  if (selectionEnd) selectOffsets(Number(offset), Number(selectionEnd));
}

document.addEventListener("selectionchange", showSelection);
// Pressing one of its buttons must not drop the selection.
document.addEventListener("mousedown", (event) => {
  if (event.target.closest("#selection")) event.preventDefault();
});
document.addEventListener("click", ({ target }) => {
  const name = target.closest("#text [data-mention]");
  if (name && getSelection().isCollapsed) load($("#text").dataset.address + name.dataset.mention);
});
