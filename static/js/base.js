// What every page shares: reading keys on any keyboard layout, and saying so when a request fails.
"use strict";

/** The names that a key may have in data-key: its character first, then its place on the keyboard. */
function keyNames(event) {
  const { key, code, shiftKey, altKey } = event;
  if (event.metaKey || event.isComposing) return [];
  // Many layouts type these with AltGr or Option. Other chords belong to the browser.
  if (altKey || event.getModifierState("AltGraph")) return /^[[\]/?]$/.test(key) ? [key] : [];
  if (event.ctrlKey) return [];
  const names = [key.length === 1 ? key.toLowerCase() : key];
  const [, row, place] = code.match(/^(Key|Digit)(.)$/) ?? [];
  if (row === "Digit") return [...names, shiftKey ? `Shift+${place}` : place];
  // Another alphabet's letters. Greek has ";" in the place of Q.
  if (/[^\0-~]|;|^Dead$/.test(key)) {
    names.push(place?.toLowerCase() ?? { BracketLeft: "[", BracketRight: "]", Slash: "/" }[code] ?? code);
  }
  return shiftKey && names.includes("x") ? ["Shift+x"] : names;
}

const LOGGED_OUT = "You are logged out. Log in again in another tab.";
const isLoginPage = (address) => new URL(address).searchParams.has("next");

function failureReason(status, type, text) {
  if (!status) return "The server cannot be reached.";
  if (type?.startsWith("text/plain")) return text;
  const page = new DOMParser().parseFromString(text, "text/html");
  return page.querySelector("[data-reason]")?.textContent ?? `The server answered ${status}.`;
}

(() => {
  const notice = document.getElementById("failure");
  let unsaved = false;

  function show(reason, saving) {
    // A failed poll must not cover the news of a failed save.
    if (unsaved && !saving) return;
    unsaved = saving;
    const title = saving ? "This was not saved." : "This could not be loaded.";
    notice.querySelector("[data-failure-title]").textContent = title;
    notice.querySelector("[data-failure-reason]").textContent = reason;
    notice.hidden = false;
  }

  function hide() {
    unsaved = false;
    notice.hidden = true;
  }

  const isSaving = (event) => event.detail.requestConfig.verb !== "get";

  // A session that has ended redirects to the login page, which must not be swapped in.
  document.addEventListener("htmx:beforeOnLoad", (event) => {
    if (isLoginPage(event.detail.xhr.responseURL)) {
      event.preventDefault();
      const reason = `${LOGGED_OUT} Then reload this page.`;
      if (htmx.trigger(event.target, "failed", { reason })) show(reason, isSaving(event));
    }
  });

  // A page that shows failures in its own way cancels the event "failed".
  for (const name of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
    document.addEventListener(name, (event) => {
      const { xhr } = event.detail;
      const reason = failureReason(xhr.status, xhr.getResponseHeader("Content-Type"), xhr.responseText);
      if (htmx.trigger(event.target, "failed", { reason })) show(reason, isSaving(event));
    });
  }

  document.addEventListener("htmx:afterRequest", (event) => {
    if (event.detail.successful && (isSaving(event) || !unsaved)) hide();
  });
  notice.querySelector("[data-failure-dismiss]").addEventListener("click", hide);

  document.addEventListener("submit", (event) => {
    const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
  });
})();
