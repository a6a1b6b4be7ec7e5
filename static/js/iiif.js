// From the address of a page to what the viewer can open: a IIIF image or a plain one.

export class HostRefused extends Error {}

const PICTURE = /\.(jpe?g|png|webp|gif)$/i;
// The end of a request to the Image API: region, size, rotation, quality and format.
const REQUEST = /\/(full|square|[\d,]+|pct:[^/]+)\/[^/]+\/!?[\d.]+\/(default|native|color|gray)[./]\w+$/;
const SECONDS = 20;
const fetched = new Map();

const first = (value) => [value].flat()[0];
const idOf = (thing) => thing?.id ?? thing?.["@id"];

export class Resolver {
  constructor(hosts) {
    this.origins = new Set([location.origin, ...hosts]);
  }

  admits(address) {
    try {
      return Boolean(address && this.allowed(address));
    } catch {
      return false;
    }
  }

  // The policy of the page would refuse it too, but without saying which host it was.
  allowed(address) {
    const url = new URL(address, location.href);
    if (!this.origins.has(url.origin)) throw new HostRefused(url.origin);
    return url;
  }

  async json(address) {
    const { href } = this.allowed(address);
    if (!fetched.has(href)) {
      const reply = await fetch(href, { credentials: "omit", signal: AbortSignal.timeout(SECONDS * 1000) });
      if (!reply.ok || reply.headers.get("Content-Type")?.startsWith("image/")) return null;
      const description = await reply.json();
      if (fetched.size > 50) fetched.clear();
      fetched.set(href, description);
    }
    return fetched.get(href);
  }

  // What a server does not describe may still be a plain image.
  described(address) {
    return this.json(address).catch((error) => {
      if (error instanceof HostRefused) throw error;
      return null;
    });
  }

  async source(address, index) {
    const url = this.allowed(address);
    const wanted = new URLSearchParams(url.hash.slice(1));
    url.hash = "";
    const plain = { type: "image", url: url.href };
    if (REQUEST.test(url.pathname)) {
      return (await this.service(url.origin + url.pathname.replace(REQUEST, ""))) ?? plain;
    }
    if (url.origin === location.origin || PICTURE.test(url.pathname)) return plain;
    const found = await this.described(url.href);
    const canvases = found?.items ?? found?.sequences?.[0]?.canvases;
    if (canvases && found.type !== "Canvas") return this.canvas(this.choose(canvases, wanted, index));
    if (canvases || found?.images) return this.canvas(found);
    if (found?.width) return this.tiles(found);
    return (!url.search && !url.pathname.endsWith(".json") && (await this.service(url.href))) || plain;
  }

  choose(canvases, wanted, index) {
    if (wanted.get("canvas")) return canvases.find((canvas) => idOf(canvas) === wanted.get("canvas"));
    return canvases[wanted.has("page") ? wanted.get("page") - 1 : index];
  }

  // Versions 3 and 2 of the Presentation API.
  async canvas(canvas) {
    const painted = first(canvas.items?.[0]?.items?.[0]?.body ?? canvas.images?.[0]?.resource);
    const image = painted.default ?? painted.items?.[0] ?? painted;
    const service = idOf(first(image.service));
    return (service && (await this.service(service))) || { type: "image", url: this.allowed(idOf(image)).href };
  }

  async service(address) {
    const found = await this.described(`${address.replace(/\/(info\.json)?$/, "")}/info.json`);
    return found?.width ? this.tiles(found) : null;
  }

  tiles(information) {
    this.allowed(idOf(information));
    return structuredClone(information);
  }
}
