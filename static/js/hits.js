// Ticking search hits, and saying how many there are.
"use strict";

(() => {
  const form = document.getElementById("hits");
  if (!form) return;
  const boxes = () => [...form.querySelectorAll("[name=place]")];
  const counted = (count) => `${count.toLocaleString("en")} line${count === 1 ? "" : "s"}`;
  let last = null;

  function tell() {
    const lines = form.querySelectorAll(".concordance li:not(.further)").length;
    const more = form.querySelector(".further");
    form.querySelector("[data-lines]").textContent = more ? `${counted(lines)} so far` : lines ? counted(lines) : "No hits";
    const button = form.querySelector("[data-tags]");
    if (!button) return;
    const ticked = boxes().filter((box) => box.checked).length;
    const most = Number(form.dataset.most);
    button.querySelector("[data-ticked]").textContent = ticked > most ? `at most ${counted(most)}` : counted(ticked);
    button.disabled = !ticked || ticked > most || !form.elements.key;
  }

  form.addEventListener("click", ({ target, shiftKey }) => {
    const all = boxes();
    const wanted = target.dataset.ticks;
    if (all.includes(target)) {
      const ends = [shiftKey && last ? last : target, target].map((box) => all.indexOf(box));
      for (const box of all.slice(Math.min(...ends), Math.max(...ends) + 1)) box.checked = target.checked;
      last = target;
    } else if (wanted) {
      for (const box of all) box.checked = wanted === "unlinked" && !("answered" in box.dataset);
    }
    tell();
  });

  form.addEventListener("keydown", (event) => {
    // Enter in a field must not tag anything.
    if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && event.target.name === "place") {
      event.preventDefault();
      boxes()[boxes().indexOf(event.target) + step]?.focus();
    }
  });

  document.addEventListener("htmx:afterSettle", tell);
  addEventListener("pageshow", tell);
})();
