// Ticking the lines of a group. The cursor is the line whose box last had the focus.

const boxes = () => [...document.querySelectorAll(".concordance [type=checkbox]")];
const spelling = (box) => box.closest("li").dataset.spelling;
let cursor = null;

function moveTo(box, options) {
  cursor?.closest("li").classList.remove("cursor");
  cursor = box;
  box.closest("li").classList.add("cursor");
  box.focus(options);
  const words = box.parentElement.querySelectorAll(".before, .after");
  document.getElementById("closer").replaceChildren(...[...words].map((w) => w.cloneNode(true)));
}

function tick(chosen, checked) {
  for (const box of chosen) box.checked = checked;
  const count = document.querySelector("[data-ticked]");
  if (count) count.textContent = boxes().filter((box) => box.checked).length;
}

export function arrive() {
  cursor = null;
  if (!boxes().length) return;
  moveTo(boxes()[0], { preventScroll: true });
  const edge = (selector) => document.querySelector(selector).getBoundingClientRect();
  const hidden = edge(".concordance").bottom - edge(".status").top;
  scrollBy(0, Math.min(hidden, edge(".sheet").top));
}

export const touched = () => boxes().some((box) => !box.checked);

export function press({ key, shiftKey }) {
  if (!cursor) return false;
  const step = { arrowdown: 1, j: 1, arrowup: -1, k: -1 }[key.toLowerCase()];
  if (key === " ") tick([cursor], !cursor.checked);
  else if (step) {
    const next = boxes()[boxes().indexOf(cursor) + step] ?? cursor;
    if (shiftKey) tick([next], cursor.checked);
    moveTo(next);
  } else return false;
  return true;
}

document.addEventListener("focusin", ({ target }) => {
  // A click moves the cursor itself, once it has seen where a run began.
  if (target !== cursor && target.matches(".concordance input:focus-visible")) moveTo(target);
});

document.addEventListener("click", ({ target, shiftKey }) => {
  const all = boxes();
  if (all.includes(target)) {
    const [from, to] = [shiftKey ? cursor : target, target].map((box) => all.indexOf(box));
    tick(all.slice(Math.min(from, to), Math.max(from, to) + 1), target.checked);
    moveTo(target);
  }
  const wanted = target.closest("[data-ticks]")?.dataset.ticks;
  if (!wanted) return;
  const alike = all.filter((box) => spelling(box) === spelling(cursor));
  if (wanted === "spelling") tick(alike, !cursor.checked);
  else if (wanted === "all") tick(all, !all.every((box) => box.checked));
  else {
    tick(all, false);
    tick(alike, true);
  }
});
