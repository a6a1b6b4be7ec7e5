// A key presses the control that names it in data-key; a page sends one answer, however fast the
// keys come. A box with data-ticks sets all the boxes of that name.
"use strict";

(() => {
  let sent = false;
  addEventListener("pageshow", () => (sent = false));
  document.addEventListener("submit", (event) => {
    if (sent) event.preventDefault();
    if (event.defaultPrevented) return;
    sent = true;
    // In case the request is cancelled and the page stays.
    setTimeout(() => (sent = false), 5000);
  });

  document.addEventListener("change", ({ target }) => {
    if (!target.dataset.ticks) return;
    for (const box of document.getElementsByName(target.dataset.ticks)) box.checked = target.checked;
  });

  document.addEventListener("keydown", (event) => {
    if (event.target.matches("input, textarea, select")) {
      if (event.key === "Escape") event.target.blur();
      return;
    }
    if (sent || event.repeat) return;
    const named = (name) => document.querySelector(`[data-key="${CSS.escape(name.toLowerCase())}"]`);
    const control = keyNames(event).map(named).find(Boolean);
    if (!control) return;
    event.preventDefault();
    if (control.matches("input")) {
      control.focus();
      control.select();
    } else {
      control.click();
    }
  });
})();
