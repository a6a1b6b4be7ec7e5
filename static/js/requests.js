// The desk's requests. One is under way at a time, and the desk changes only when its reply comes.
//
// Meanwhile keys and clicks are refused, and the editor is told: they may have been meant for a name
// that is not on screen yet. A save is repeated until the server settles it, which is safe because
// the same form counts once.

const $ = (selector, root = document) => root.querySelector(selector);
const FLICKER_MS = 150;
const SLOW_MS = 600;
// Keys closer together than this are one run of typing, and are refused together.
const RUN_MS = 400;
const FIRST_TIMEOUT_MS = 8000;
const LONGEST_TIMEOUT_MS = 70000;
const LONGEST_PAUSE_MS = 15000;

let state = null; // "saving", "loading" or "leaving"
let interrupt = new AbortController();
let slowTimer = null;
let shownAt = 0;
let refused = 0;
let lastRefusedAt = Number(sessionStorage.lastRefusedAt ?? 0);

export const busy = () => state !== null;

export function hint(text) {
  Object.assign($("#hint"), { textContent: text, hidden: !text });
}

/** Say how the request stands. */
function report(text, button) {
  clearTimeout(slowTimer);
  Object.assign($("#request"), { hidden: !text, className: `notice ${busy() ? "warning" : "error"}` });
  $("#request span").textContent = text;
  $("#request button").textContent = button;
}

function enter(next, text, button) {
  state = next;
  if ($("#desk")) $("#desk").ariaBusy = busy() ? "true" : null;
  report("");
  if (text) slowTimer = setTimeout(report, SLOW_MS, text, button);
}

export function refuse() {
  refused += 1;
  const what = refused === 1 ? "One key or click" : `${refused} keys or clicks`;
  hint(`${what} came too early and did nothing. Look at the desk, then answer again.`);
}

/** Say whether a key may act. Once one is refused, so is the rest of its run, even on a new page. */
export function admits({ timeStamp, repeat }) {
  if (busy() || timeStamp < shownAt || Date.now() - lastRefusedAt < RUN_MS) {
    if (!repeat) {
      sessionStorage.lastRefusedAt = lastRefusedAt = Date.now();
      refuse();
    }
    return false;
  }
  clearHint();
  return true;
}

export function clearHint() {
  refused = 0;
  hint("");
}

/** Give up waiting: try a save again at once, or stay on what is shown. */
export function stopWaiting() {
  interrupt.abort();
  if (state === "leaving") window.stop();
  if (state !== "saving") enter(null);
}

/** Resolves to the reply's form and conflicts, or to a reason. A `final` one will not change. */
async function ask(address, body, signal) {
  try {
    const method = body ? "POST" : "GET";
    const reply = await fetch(address, { method, body, signal, headers: { "HX-Request": "true" } });
    const text = await reply.text();
    if (isLoginPage(reply.url)) return { reason: LOGGED_OUT };
    const { content } = Object.assign(document.createElement("template"), { innerHTML: text });
    const form = reply.ok && $("form.desk", content);
    if (form) return { form, conflict: $(".conflict", content), url: new URL(reply.url) };
    const reason = failureReason(reply.status, reply.headers.get("Content-Type"), text);
    return { reason, final: [400, 403, 404].includes(reply.status) };
  } catch {
    return { reason: signal.aborted ? "The server has not answered." : failureReason(0) };
  }
}

function within(milliseconds) {
  const own = (interrupt = new AbortController());
  setTimeout(() => own.abort(), milliseconds);
  return own.signal;
}

function show({ form, conflict, url }) {
  // Undo goes to where the action was done, which may be another page.
  if (url.pathname !== location.pathname) return location.assign(url);
  $("#desk").replaceChildren(form);
  if (conflict) $("#conflicts").append(conflict);
  shownAt = performance.now();
  htmx.process(form);
  document.dispatchEvent(new Event("desk:shown"));
}

export async function save(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  const address = button.getAttribute("formaction") ?? form.getAttribute("action");
  button.closest("dialog")?.close();
  const message = $("#message");
  const notice = setTimeout(() => (message.textContent = "Saving…"), FLICKER_MS);
  enter("saving", "Not saved yet. Waiting for the server.", "Send again");
  for (let attempt = 0; ; attempt += 1) {
    // Logging in again, in another tab, changes this token.
    const csrf = document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1];
    if (csrf) body.set("csrfmiddlewaretoken", csrf);
    const signal = within(Math.min(FIRST_TIMEOUT_MS * 2 ** attempt, LONGEST_TIMEOUT_MS));
    const reply = await ask(address, body, signal);
    if (reply.form || reply.final) {
      clearTimeout(notice);
      enter(null);
      if (reply.form) return show(reply);
      message.textContent = "";
      return report(`This was not saved. ${reply.reason}`, "Dismiss");
    }
    report(`Not saved yet. ${reply.reason} Your answer will be sent again.`, "Send again");
    if (signal.aborted) continue;
    const pause = within(Math.min(500 * 2 ** attempt, LONGEST_PAUSE_MS));
    await new Promise((resume) => (pause.onabort = resume));
  }
}

export async function load(address) {
  enter("loading", "Loading…", "Cancel");
  const signal = within(2 * FIRST_TIMEOUT_MS);
  const reply = await ask(address, null, signal);
  if (state !== "loading" || signal !== interrupt.signal) return;
  enter(null);
  if (reply.form) show(reply);
  else report(`This could not be loaded. ${reply.reason}`, "Dismiss");
}

/** Fetch the desk again in the background, and show it if `wanted` says so. */
export async function refresh(wanted) {
  const address = location.href;
  const reply = await ask(address, null, AbortSignal.timeout(FIRST_TIMEOUT_MS));
  if (reply.form && !busy() && address === location.href && wanted(reply.form)) show(reply);
}

$("#request button").addEventListener("click", stopWaiting);
addEventListener("online", () => state === "saving" && stopWaiting());
addEventListener("beforeunload", (event) => {
  if (state === "saving") event.preventDefault();
  else enter("leaving", "Loading another page…", "Stay here");
});
