// The list of texts: one page of it at a time, however long the file is.

import { get } from "./api.js";
import { $, element, markSelected, number, percent } from "./dom.js";

const PAGE = 50;

export class List {
  items = [];
  at = -1;
  #asked = 0;
  isStale = false;  // The file was coded again, so the next step fetches the list anew.

  constructor(onLeave, onSelect, guarded) {
    Object.assign(this, { onLeave, onSelect, guarded });
  }

  get current() {
    return this.items[this.at];
  }

  // `start` is an item's number. The answer to a call that a later one has overtaken is dropped.
  async load(file, start, way = "from") {
    const asked = ++this.#asked;
    this.onLeave();
    const view = { show: $("show").value, order: $("order").value, q: $("filter").value };
    const items = await get(`files/${file}/items`, { ...view, start, way });
    if (asked !== this.#asked) return;
    Object.assign(this, { file, items, isStale: false, fromStart: way === "before" ? items.length < PAGE : start === undefined });
    this.#draw();
    if (!items.length && start !== undefined) return this.load(file);
    return this.select(way === "before" ? items.length - 1 : 0);
  }

  async move(step) {
    const next = this.at + step;
    if (this.isStale && this.current && step > 0) return this.load(this.file, this.current.number, "after");
    if (next >= 0 && next < this.items.length) return this.select(next);
    if (step < 0) return this.fromStart ? undefined : this.load(this.file, this.items[0].number, "before");
    return this.load(this.file, this.items.at(-1)?.number, this.items.length ? "after" : "from");
  }

  async select(at) {
    this.at = at;
    markSelected($("items"), this.rows[at]);
    return this.onSelect(this.current);
  }

  // Show an item even if the list's filter would leave it out.
  async reveal(item) {
    if (!this.items.some((other) => other.number === item.number)) this.items.splice(this.at = Math.max(this.at, 0), 0, item);
    this.#draw();
    return this.select(this.items.findIndex((other) => other.number === item.number));
  }

  update(item) {
    const at = this.items.findIndex((other) => other.number === item.number);
    if (at < 0) return;
    this.items[at] = item;
    const row = this.#row(item, at);
    this.rows[at].replaceWith(row);
    this.rows[at] = row;
    row.ariaSelected = at === this.at;
  }

  #draw() {
    const more = (text, at, step) =>
      element("li", { className: "more", onclick: this.guarded(() => ((this.at = at), this.move(step))) }, text);
    this.rows = this.items.map((item, at) => this.#row(item, at));
    $("items").replaceChildren(
      ...(this.fromStart ? [] : [more("Earlier", 0, -1)]),
      ...this.rows,
      ...(this.items.length < PAGE ? [] : [more("More", this.items.length - 1, 1)]),
    );
  }

  #row(item, at) {
    const answer = { uncodable: "uncodable", no_match: "no match" }[item.status] ?? item.concept_name;
    return element(
      "li",
      { className: item.status, role: "option", onclick: this.guarded(() => this.select(at)) },
      element("span", { dir: "auto" }, [item.source_code, item.text].filter(Boolean).join(" · ")),
      element("span", {}, number(item.count)),
      element("small", {}, answer),
      element("small", {}, item.decision ? "✓" : `${item.status === "auto" ? "auto " : ""}${percent(item.confidence)}`),
    );
  }
}
