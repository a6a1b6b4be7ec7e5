// Ticking the lines of a group. The cursor is the line whose box last had the focus.

const boxes = () => [...document.querySelectorAll(".concordance [type=checkbox]")];
const spelling = (box) => box.closest("li").dataset.spelling;
const line = (box) => box.value.split(":")[0];
const edge = (selector) => document.querySelector(selector).getBoundingClientRect();
/** Where the sheet goes out of sight. On a narrow screen the panel lies over it. */
export const floor = () => edge(edge(".panel").left < edge(".sheet").right ? ".panel" : ".status").top;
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
  const address = new URL(location);
  address.searchParams.delete("unticked");
  for (const box of boxes()) if (!box.checked) address.searchParams.append("unticked", line(box));
  history.replaceState(history.state, "", address);
}

export function arrive() {
  // The cursor stays when candidates arrive for the same lines.
  const same = cursor?.closest("ol").children.length === boxes().length && boxes().find((box) => box.value === cursor.value);
  cursor = null;
  if (!boxes().length) return;
  moveTo(same || boxes()[0], { preventScroll: true });
  scrollBy(0, Math.min(edge(".concordance").bottom - floor(), edge(".sheet").top));
}

export function press(names, shiftKey) {
  if (!cursor) return false;
  const step = names.map((name) => ({ ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 })[name]).find(Boolean);
  if (names.includes(" ")) tick([cursor], !cursor.checked);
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
  // A line that was just unticked takes its spelling with it.
  const even = alike.every((box) => box.checked === cursor.checked);
  if (wanted === "spelling") tick(alike, even ? !cursor.checked : cursor.checked);
  else if (wanted === "all") tick(all, !all.every((box) => box.checked));
  else {
    tick(all, false);
    tick(alike, true);
  }
});
