// The desk's keyboard. A key presses the button that names it in data-key.
//
// While a request is under way keys wait in line, and each then meets the screen that the key
// before it produced. The server renders everything; this file keeps no state about mentions.

import * as ahead from "./ahead.js";
import * as concordance from "./concordance.js";
import * as reading from "./reading.js";

const $ = (selector, within = document) => within.querySelector(selector);
const desk = $("#desk");
const waiting = [];
let busy = false;
let retry = null;

const openDialog = () => [...document.querySelectorAll("dialog[open]")].pop();
const hits = () => [...document.querySelectorAll("#results .hit button")];
const isField = (element) => element?.matches("input:not([type=checkbox]), textarea, select");

function buttonFor({ key, code, shiftKey }) {
  const names = [key.length === 1 ? key.toLowerCase() : key];
  if (shiftKey && code.startsWith("Digit")) names.push(`Shift+${code.slice(5)}`);
  const buttons = [...document.querySelectorAll("[data-key]")].filter((b) => b.offsetParent);
  for (const name of names) {
    const button = buttons.find((b) => b.dataset.key.split(" ").includes(name));
    if (button) return button;
  }
}

function highlight(button) {
  for (const hit of hits()) hit.classList.toggle("chosen", hit === button);
  button?.scrollIntoView({ block: "nearest" });
}

/** Act on a key, and say whether it meant anything. */
function press(stroke) {
  const dialog = openDialog();
  if (dialog) return pressInDialog(dialog, stroke);
  if (concordance.press(stroke) || reading.press(stroke)) return true;
  const button = buttonFor(stroke);
  // A key held down answers once.
  if (button && !(stroke.repeat && button.name)) button.click();
  // Keys meant for the next page must not answer this one.
  if (button?.href) busy = true;
  return Boolean(button);
}

function pressInDialog(dialog, { key, shiftKey, repeat, late }) {
  const field = document.activeElement;
  if (key === "Enter" && repeat) return true;
  if (key === "Escape") dialog.close();
  else if (!isField(field) || !desk?.contains(dialog)) return false;
  else if (key === "Enter" && !shiftKey) $(".chosen, [data-default]", dialog)?.click();
  else if (dialog.id === "search" && (key === "ArrowDown" || key === "ArrowUp")) {
    const next = hits()[hits().indexOf($(".chosen")) + (key === "ArrowDown" ? 1 : -1)];
    if (next) highlight(next);
  } else if (late && (key.length === 1 || key === "Backspace")) {
    document.execCommand(key === "Backspace" ? "delete" : "insertText", false, key);
  } else return false;
  return true;
}

/** Choosing a hit must wait for the hits of what has been typed. */
function mustWait({ key }) {
  const choosing = openDialog()?.id === "search" && /^(Enter|Arrow(Up|Down))$/.test(key);
  return busy || (choosing && $("#results").dataset.query !== $("#query").value);
}

function proceed() {
  while (waiting.length && !$("#unsaved").open && !mustWait(waiting[0])) press(waiting.shift());
}

document.addEventListener("keydown", (event) => {
  const { key, code, shiftKey, repeat, target } = event;
  const command = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (command || event.isComposing || /^(Tab|Shift|CapsLock|Dead|F\d+)$/.test(key)) return;
  if ($("#unsaved")?.open) {
    if (repeat) event.preventDefault();
    return;
  }
  // Enter and Space keep their meaning on a link or button that has the focus.
  if (!busy && /^(Enter| )$/.test(key) && target.matches("a, button, summary")) return;
  const stroke = { key, code, shiftKey, repeat };
  if (waiting.length || mustWait(stroke)) {
    if (!repeat) waiting.push({ ...stroke, late: true });
    event.preventDefault();
  } else if (press(stroke)) event.preventDefault();
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  // The second half of a double click would answer a mention that nobody has read.
  if (button.name && event.detail > 1) event.preventDefault();
  // After a click with the mouse, Enter should accept again.
  if (event.detail && !button.name && !button.closest("dialog")) button.blur();
  if (button.dataset.opens) {
    const dialog = document.getElementById(button.dataset.opens);
    dialog.showModal();
    const field = $("input, textarea", dialog);
    field?.select();
    field?.dispatchEvent(new Event("opened"));
  }
  if ("closes" in button.dataset) button.closest("dialog").close();
  if ("dismisses" in button.dataset) button.closest(".notice").remove();
});

addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

function arrive() {
  concordance.arrive();
  reading.arrive();
}

function settle() {
  busy = false;
  desk.removeAttribute("aria-busy");
  ahead.prepare($("form", desk));
  $("#announcer").textContent = `${$("#message").textContent} ${$(".current h2, h1", desk).textContent}`;
}

function fail(event) {
  const { reason, refused } = event.detail;
  if (event.target.closest("#results, #query")) waiting.length = 0;
  if (!busy || event.target.closest("#results, #query")) return;
  event.preventDefault();
  busy = false;
  if (ahead.retreat()) arrive();
  const saving = event.target.matches("form");
  const keys = waiting.length === 1 ? "The key" : `The ${waiting.length} keys`;
  const fate = refused ? "did nothing" : "will follow if you try again, but not if you go back";
  $("#unsaved-title").textContent = saving ? "This was not saved" : "This could not be loaded";
  $("#unsaved-reason").textContent = reason;
  $("#unsaved-keys").textContent = waiting.length ? `${keys} that you typed next ${fate}.` : "";
  $("#retry").hidden = refused;
  $("#unsaved").returnValue = "";
  $("#unsaved").showModal();
}

/** Fill an empty panel once a worker has candidates. What the form is about stays as it was. */
async function fetchCandidates() {
  const marker = $("[data-awaits]");
  if (!marker || document.hidden) return;
  const reply = await fetch(marker.dataset.awaits, { headers: { "HX-Request": "true" } }).catch(() => {});
  const panel = $(".panel", new DOMParser().parseFromString(await reply?.text(), "text/html"));
  const begun = busy || openDialog() || !getSelection().isCollapsed || concordance.touched();
  if (!panel || $("[data-awaits]", panel) || !marker.isConnected || begun) return;
  marker.closest(".panel").replaceWith(panel);
  htmx.process(panel);
  ahead.prepare($("form", desk));
}

if (desk) {
  desk.addEventListener("htmx:configRequest", ({ detail }) => {
    if (ahead.fits(detail.elt, detail.triggeringEvent?.submitter)) detail.parameters.advanced = "1";
  });
  desk.addEventListener("htmx:beforeRequest", ({ detail }) => {
    if (detail.target !== desk) return;
    busy = true;
    desk.setAttribute("aria-busy", "true");
    const { elt, verb, path, parameters, triggeringEvent } = detail.requestConfig;
    // The form is as it was, token and all, so a save that did arrive is not made twice.
    retry = verb === "post" ? () => elt.requestSubmit(triggeringEvent.submitter) : () => reading.load(path);
    if (parameters.advanced) {
      ahead.advance(elt);
      arrive();
    }
    ahead.forget();
  });
  desk.addEventListener("htmx:afterSettle", (event) => {
    if (event.target === desk) {
      arrive();
      settle();
    } else if (event.target.matches(".status")) {
      ahead.keep();
      reading.markAnswered();
      settle();
    } else if (!$(".chosen")) highlight(hits()[event.target.id === "results" ? 0 : desk.dataset.hit]);
    // htmx would drop a request made before it has finished with this one.
    queueMicrotask(proceed);
  });
  desk.addEventListener("click", ({ target }) => {
    if (target.matches(".more")) desk.dataset.hit = hits().indexOf(target);
  });
  desk.addEventListener("failed", fail);
  $("#retry").addEventListener("click", () => {
    $("#unsaved").close("retry");
    retry();
  });
  $("#unsaved").addEventListener("close", ({ target }) => {
    if (target.returnValue === "retry") return;
    waiting.length = 0;
    desk.removeAttribute("aria-busy");
  });

  setInterval(fetchCandidates, 2000);
  arrive();
  settle();
}
