// Keeps a log of what the editor pressed, what was on screen then, and what the page said of it.
// It reads what an editor can see and knows nothing of the desk's scripts.
(() => {
  if (location.protocol !== "http:") return;
  const all = (selector) => [...document.querySelectorAll(selector)];
  const words = (selector) => all(selector).map((element) => element.textContent.trim());
  const showing = (selector) => all(selector).some((element) => !element.hidden);
  const log = (entry) => (sessionStorage.log = `${sessionStorage.log ?? ""}${JSON.stringify(entry)}\n`);
  let input = null;
  let loaded = false;

  const look = ({ key, target }) => ({
    key: key ?? target.closest("button")?.querySelector("kbd")?.textContent.replace(/^.$/, (k) => k.toLowerCase()),
    names: words(".concordance li:has(:checked) mark, .excerpt mark, #text [aria-current]"),
    candidates: words(".candidate .pick b"),
    heading: words("#desk h1")[0],
    dialog: all("dialog[open]")[0]?.id,
    hit: words(".chosen b")[0],
    label: all("#label")[0]?.value,
    page: all("[name=token]")[0]?.value,
  });

  for (const type of ["keydown", "click"]) {
    addEventListener(type, (event) => {
      if (!event.isTrusted) return;
      const own = (input = look(event));
      // A page that is still loading takes no keys yet.
      if (!loaded || !/^[nidms]$/.test(own.key) || own.dialog || !own.names.length) return;
      // This runs once the page has had the event, and before it has the next.
      const check = () => own.sent || showing("#hint") || log({ event: "dropped", on: event.target.tagName, ...own });
      if (type === "keydown") addEventListener(type, check, { once: true });
    }, { capture: true });
  }

  addEventListener("submit", ({ target }) => {
    if (!target.matches(".desk")) return;
    input.sent = true;
    log({ event: "answer", ...input });
  }, { capture: true });

  log({ event: "page" });
  addEventListener("DOMContentLoaded", () => {
    loaded = true;
    if (!all("#desk").length) return;
    new MutationObserver(() => log({ event: "shown", ...look({ key: "" }) })).observe(all("#desk")[0], { childList: true });
    new MutationObserver(() => {
      if (words("#request")[0].startsWith("This was not saved")) log({ event: "refused" });
    }).observe(all("#request span")[0], { childList: true });
  });
})();
