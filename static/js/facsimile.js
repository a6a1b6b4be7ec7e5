// The page of the manuscript beside the desk. It follows the current name, and review never waits
// for it.

import { HostRefused, Resolver } from "./iiif.js";

const frame = document.getElementById("facsimile");
const part = (name) => frame.querySelector(`[data-${name}]`);
const toggle = document.getElementById("facsimile-toggle");
const resolver = new Resolver(frame.dataset.hosts.split(" "));

let shown = { key: null, pages: [], turns: [] };
let followed = null;
let index = -1;
let viewer = null;
let library = null;
// Counts the changes of page, so that an image that comes late is dropped.
let turn = 0;

function say(words, host) {
  part("notice").hidden = !words;
  part("words").textContent = words;
  const link = part("settings");
  if (link) link.search = host ? new URLSearchParams({ host }) : "";
  if (link) link.hidden = host === undefined;
}

function load() {
  library ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: frame.dataset.library });
    script.addEventListener("load", resolve);
    script.addEventListener("error", () => reject((library = null)));
    document.head.append(script);
  });
  return library;
}

function makeViewer() {
  // Unless it finds this, the library adds an inline style, which our policy refuses.
  const marker = document.createElementNS(null, "style");
  marker.setAttribute("data-openseadragon-mobile-css", "");
  frame.append(marker);
  const made = OpenSeadragon({
    element: part("image"),
    // WebGL would need every image server to allow cross-origin reading.
    drawer: "canvas",
    showNavigationControl: false,
    keyboardNavEnabled: false,
    tabIndex: -1,
    maxZoomPixelRatio: 3,
    animationTime: 0.4,
    gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: true },
  });
  const failed = () => say("This image could not be loaded.", "");
  made.addHandler("open-failed", failed);
  // A tile that fails once others have come is not worth covering the page for.
  made.addHandler("tile-load-failed", () => part("notice").hidden || failed());
  made.addHandler("tile-loaded", () => say(""));
  return made;
}

async function open() {
  const mine = ++turn;
  viewer?.close();
  const page = shown.pages[index];
  part("label").textContent = `${page.label ? `Page ${page.label} · ` : ""}${index + 1} of ${shown.pages.length}`;
  part("previous").disabled = index === 0;
  part("next").disabled = index === shown.pages.length - 1;
  frame.dataset.page = index;
  if (!page.name) return say("The file names no image for this page.");
  if (!page.address) return say(`There is no image of “${page.name}” yet.`, "");
  say("Loading…");
  try {
    const [source] = await Promise.all([resolver.source(page.address, index), load()]);
    if (mine === turn) (viewer ??= makeViewer()).open(source);
  } catch (error) {
    if (mine !== turn) return;
    if (error instanceof HostRefused) say(`A lead has to allow images from ${error.message} first.`, error.message);
    else say("This image could not be loaded.", "");
  }
}

function go(to) {
  if (to === index || frame.hidden) return;
  index = to;
  open();
}

function arrange() {
  // Without an image to show, or room for it, the column opens only for whoever asks.
  const usable = matchMedia("(min-width: 75rem)").matches && shown.pages.some((page) => resolver.admits(page.address));
  const choice = localStorage.getItem("facsimile");
  toggle.hidden = !shown.pages.length;
  frame.hidden = toggle.hidden || (choice ? choice === "hidden" : !usable);
  toggle.setAttribute("aria-pressed", !frame.hidden);
}

async function pagesOf(pk) {
  const reply = await fetch(frame.dataset.address.replace(/0\/$/, `${pk}/`));
  return reply.json();
}

async function follow() {
  const place = document.querySelector("#desk [data-document]")?.dataset;
  const key = place?.document ?? "";
  if (key !== shown.key) {
    const waiting = (shown = { key, pages: [], turns: [] });
    [index, followed] = [-1, null];
    turn++;
    viewer?.close();
    say("Loading…");
    part("label").textContent = "";
    if (key) Object.assign(waiting, await pagesOf(key).catch(() => ({})));
    if (waiting !== shown) return;
    arrange();
    return follow();
  }
  // Leafing by hand lasts until the next name.
  if (!shown.pages.length || frame.hidden || followed === place.offset) return;
  followed = place.offset;
  const at = shown.turns.findLast(([offset]) => offset <= Number(place.offset));
  // Text before the first break gets the first page. Without breaks, the page stays.
  go(Math.max(shown.turns.length ? (at?.[1] ?? 0) : index, 0));
}

const actions = {
  previous: () => go(Math.max(index - 1, 0)),
  next: () => go(Math.min(index + 1, shown.pages.length - 1)),
  closer: () => viewer?.viewport.zoomBy(1.5).applyConstraints(),
  further: () => viewer?.viewport.zoomBy(1 / 1.5).applyConstraints(),
  rotate: () => viewer?.viewport.setRotation(viewer.viewport.getRotation() + 90),
};
for (const [name, action] of Object.entries(actions)) part(name).addEventListener("click", action);
// The keyboard stays with the desk, so that Enter goes on accepting names.
for (const element of [frame, toggle]) element.addEventListener("mousedown", (event) => event.preventDefault());

toggle.addEventListener("click", () => {
  localStorage.setItem("facsimile", frame.hidden ? "shown" : "hidden");
  [index, followed] = [-1, null];
  arrange();
  follow();
});

document.addEventListener("desk:shown", follow);
follow();
