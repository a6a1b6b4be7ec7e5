// The search dialog. Enter links the highlighted hit only when the hits are those of the query.

const $ = (selector) => document.querySelector(selector);
const hits = () => [...document.querySelectorAll("#results .hit button")];
const current = () => $("#results").dataset.query === $("#query").value;
// Where the highlight goes when "More results" gives way to them.
let following = 0;

function highlight(button) {
  for (const hit of hits()) hit.classList.toggle("chosen", hit === button);
  button?.scrollIntoView({ block: "nearest" });
}

export function run() {
  htmx.trigger("#query", "search-now");
}

export function press(key) {
  if (key === "Enter") {
    if (current() && $(".chosen")) $(".chosen").click();
    else run();
  } else if (key === "ArrowDown" || key === "ArrowUp") {
    const next = hits()[hits().indexOf($(".chosen")) + (key === "ArrowDown" ? 1 : -1)];
    if (next && current()) highlight(next);
  } else return false;
  return true;
}

document.addEventListener("input", ({ target }) => {
  if (target.id === "query") highlight(null);
});

document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (!target.closest("#results")) return;
  if (target.id === "results") {
    following = 0;
    $("#search-failure").hidden = true;
  }
  if (!$(".chosen") && current()) highlight(hits()[following]);
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("#results .more")) following = hits().indexOf(target);
  if (target.matches("#search-failure button")) {
    $("#query").focus();
    run();
  }
});

document.addEventListener("failed", (event) => {
  if (!event.target.closest("#search")) return;
  event.preventDefault();
  $("#search-failure span").textContent = `The search failed. ${event.detail.reason}`;
  $("#search-failure").hidden = false;
});
