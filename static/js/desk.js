// The desk's keyboard and mouse. A key presses the control that names it in data-key.
//
// The server renders everything, and the address holds the state; this file keeps none about names.

import * as concordance from "./concordance.js";
import * as reading from "./reading.js";
import * as requests from "./requests.js";
import * as search from "./search.js";

const $ = (selector, root = document) => root.querySelector(selector);
const openDialog = () => [...document.querySelectorAll("dialog[open]")].pop();
const visible = (element) => element.getClientRects().length > 0;
// Arrows answer nothing, so those pressed during a request wait for it.
const arrows = [];
let rulingOut = false;

function controlFor(names, root = document) {
  const controls = [...root.querySelectorAll("[data-key]")];
  for (const name of names) {
    const control = controls.find((c) => c.dataset.key.split(" ").includes(name) && visible(c));
    if (control) return control;
  }
}

/** Act on a key, and say whether it meant anything. */
function press(names, { shiftKey, repeat }) {
  if (rulingOut) names = names.filter((name) => /\d$/.test(name)).map((name) => `Shift+${name.at(-1)}`);
  rulingOut = false;
  if (concordance.press(names, shiftKey) || reading.press(names[0], shiftKey)) return true;
  const control = controlFor(names);
  if (!control) return false;
  // A key held down answers once.
  if (repeat && !control.dataset.loads) return true;
  if ("says" in control.dataset) requests.hint(control.dataset.says || control.textContent);
  else control.click();
  rulingOut = control.matches(".candidates");
  return true;
}

function pressInDialog(dialog, event) {
  const { key, shiftKey, repeat, isComposing, target } = event;
  const control = controlFor(keyNames(event), dialog);
  if (key === "Escape" && !isComposing) dialog.close();
  else if (repeat && (control || key === "Enter")) return true;
  else if (control) control.click();
  else if (isComposing || !dialog.closest("#desk") || target.matches("a, button")) return false;
  else if (dialog.id === "search") return search.press(key);
  else if (key === "Enter" && !shiftKey) $("[data-default]", dialog)?.click();
  else return false;
  return true;
}

function pressOnDesk(event) {
  const names = keyNames(event);
  const { key, target } = event;
  // A dialog that has just closed may still have the focus.
  const typing = target.matches("input:not([type=checkbox]), textarea, select") && !target.closest("dialog");
  if (!names.length || typing) return false;
  if (key === "Escape" && (requests.busy() || !$("#request").hidden)) requests.stopWaiting();
  else if (requests.busy() && key.startsWith("Arrow")) event.repeat || arrows.push(event);
  else if (/^(Arrow|Escape)/.test(key)) return press(names, event);
  // Enter and Space keep their meaning on a link or button that has the focus.
  else if (/^(Enter| )$/.test(key) && target.matches("a, button, summary")) return false;
  else if (!/^(.|Enter|Delete|Dead)$/u.test(key)) return false;
  else if (requests.admits(event) && !press(names, event)) {
    // It may be an answer that this page does not offer, such as S on a name opened by itself.
    if (/^\p{L}$/u.test(key)) requests.hint(`The key ${key.toUpperCase()} does nothing here.`);
    return false;
  }
  return true;
}

document.addEventListener("keydown", (event) => {
  const dialog = openDialog();
  if (dialog ? pressInDialog(dialog, event) : pressOnDesk(event)) event.preventDefault();
});

// This runs before any other handler of a click, and so can refuse it.
addEventListener("click", (event) => {
  const control = event.target.closest("#desk :is(button, input, label, [data-mention])");
  if (!control || !event.isTrusted) return;
  // The second half of a double click would answer a name that nobody has read.
  if (requests.busy() || (control.name === "answer" && event.detail > 1)) {
    event.preventDefault();
    event.stopPropagation();
    requests.refuse();
  } else requests.clearHint();
}, { capture: true });

document.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("button");
  if (!button) return;
  rulingOut = false;
  // After a click with the mouse, Enter should accept again.
  if (detail && !button.closest("dialog")) button.blur();
  const { opens, checks, loads, says } = button.dataset;
  if (opens) {
    document.getElementById(opens).showModal();
    $("input:not([type=hidden]), textarea", openDialog())?.select();
    if (opens === "new-entry") button.form.elements.not_in_wikidata.checked = Boolean(checks);
    if (opens === "search") search.run();
  }
  if (loads) requests.load(loads);
  if (says) requests.hint(says);
  if ("closes" in button.dataset) button.closest("dialog").close();
  if ("dismisses" in button.dataset) button.closest(".notice").remove();
});

addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

function arrive() {
  history.replaceState(history.state, "", $("form.desk").getAttribute("action"));
  rulingOut = false;
  concordance.arrive();
  reading.arrive();
  $("#announcer").textContent = `${$("#message").textContent} ${$("#desk :is(.current h2, h1)").textContent}`;
  while (arrows.length && !requests.busy()) press([arrows[0].key], arrows.shift());
}

/** Show the candidates once a worker has them, provided that the names on the desk are the same. */
function fetchCandidates() {
  const shown = $("form.desk");
  if (!$("[data-awaits]") || document.hidden || requests.busy()) return;
  const lines = (form) => [...form.querySelectorAll("[name=seen]")].map((line) => line.value).sort().join();
  requests.refresh((form) => {
    const begun = openDialog() || !getSelection().isCollapsed || !shown.isConnected;
    if (begun || $("[data-awaits]", form) || lines(form) !== lines(shown)) return false;
    $(".status", form).replaceWith($(".status", shown));
    return true;
  });
}

if ($("#desk")) {
  $("#desk").addEventListener("submit", (event) => {
    event.preventDefault();
    arrows.length = 0;
    if (!requests.busy()) requests.save(event.target, event.submitter);
  });
  document.addEventListener("desk:shown", arrive);
  setInterval(fetchCandidates, 2000);
  arrive();
}
