// What every page does: say so when a request fails.
"use strict";

function failureReason(xhr) {
  if (!xhr.status) return "The server cannot be reached.";
  if (xhr.getResponseHeader("Content-Type")?.startsWith("text/plain")) return xhr.responseText;
  const page = new DOMParser().parseFromString(xhr.responseText, "text/html");
  return page.querySelector("[data-reason]")?.textContent ?? `The server answered ${xhr.status}.`;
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
    const { xhr } = event.detail;
    if (new URL(xhr.responseURL).searchParams.has("next")) {
      event.preventDefault();
      const reason = "You are logged out. Log in again in another tab, then reload this page.";
      if (htmx.trigger(event.target, "failed", { reason })) show(reason, isSaving(event));
    }
  });

  // A page that shows failures in its own way cancels the event "failed".
  for (const name of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
    document.addEventListener(name, (event) => {
      const { xhr } = event.detail;
      const detail = { reason: failureReason(xhr), refused: xhr.status === 400 };
      if (htmx.trigger(event.target, "failed", detail)) show(detail.reason, isSaving(event));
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
