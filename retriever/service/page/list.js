// The list of texts: one page of it at a time, however long the file is.

import { get } from "./api.js";
import { $, element, guarded, markSelected, number, percent } from "./dom.js";

const PAGE = 50;
// In the lists that are worked through, whether a text still waits for a reviewer.
const WAITS = {
  open: (item) => ["review", "no_match"].includes(item.status),
  auto: (item) => item.status === "auto",
  sample: (item) => !item.decision || Boolean(item.decision.batch),
};

export const titleOf = (item) => [item.source_code, item.text, ...Object.values(item.context)].filter(Boolean).join(" · ");
export const answerOf = (item) => ({ uncodable: "uncodable", query: "query", no_match: "no match" })[item.status] ?? item.concept_name?.replaceAll("|", " + ");

export class List {
  items = [];
  at = -1;
  isStale = false;  // The file was coded again, so the next step fetches the list anew.
  failedStep = null;  // The last step, if it did not come through. Calling it tries again.
  #others = [];
  #rows = [];
  #asked = 0;

  constructor(onLeave, onSelect) {
    Object.assign(this, { onLeave, onSelect });
  }

  get current() {
    return this.items[this.at];
  }

  get view() {
    return { show: $("show").value, order: $("order").value, q: $("filter").value };
  }

  clear(file) {
    this.#asked++;
    Object.assign(this, { file, items: [], at: -1, fromStart: true, failedStep: null });
    this.#others = [];
    this.#draw();
  }

  // `start` is an item's number. Without one, the list opens at the first text that nobody else is on.
  load(start, way = "from", avoidOthers = start === undefined) {
    return this.#step(async (isLatest) => {
      const items = await get(`files/${this.file}/items`, { ...this.view, start, way });
      if (!isLatest()) return;
      if (!items.length && way === "before") return (this.fromStart = true), this.#draw(), this.select(this.at);
      if (!items.length && start !== undefined) return this.load();
      Object.assign(this, { items, isStale: false, fromStart: way === "before" ? items.length < PAGE : start === undefined });
      this.#draw();
      const free = avoidOthers ? items.findIndex((item) => !this.#holder(item)) : 0;
      return this.select(way === "before" ? items.length - 1 : Math.max(free, 0));
    });
  }

  select(at) {
    this.at = at;
    markSelected($("items"), this.#rows[at]);
    return this.#step(() => this.onSelect(this.current));
  }

  move(step) {
    const next = this.at + step;
    if (this.isStale && this.current && step > 0) return this.load(this.current.number, "after");
    if (next >= 0 && next < this.items.length) return this.select(next);
    if (step < 0) return this.fromStart ? undefined : this.load(this.items[0].number, "before");
    return this.load(this.items.at(-1)?.number, "after");
  }

  // After a decision, go to the next text that still waits and that nobody else is on. `catchUp` fetches the news.
  advance(catchUp) {
    return this.#step(async (isLatest) => {
      const waits = WAITS[this.view.show];
      if (!waits) return this.move(1);
      await Promise.all([catchUp(), this.refresh()]);
      if (!isLatest()) return;
      const next = this.items.findIndex((item, at) => at > this.at && waits(item) && !this.#holder(item));
      return next < 0 || this.isStale ? this.load(this.current?.number, "after", true) : this.select(next);
    });
  }

  // Show an item even if the list's filter would leave it out.
  reveal(item) {
    if (this.#place(item) < 0) this.items.splice(Math.max(this.at, 0), 0, item);
    this.#draw();
    return this.select(this.#place(item));
  }

  // Bring the rows up to date, and leave them where they are.
  async refresh() {
    const { file, items } = this;
    const now = items.length ? await get(`files/${file}/items`, { number: items.map((item) => item.number) }) : [];
    if (file === this.file) for (const item of now) this.update(item);
  }

  // An answer that was under way while the item was decided is older than the row, and is dropped.
  update(item) {
    const at = this.#place(item);
    if (at < 0 || item.seen < this.items[at].seen) return;
    const row = this.#row((this.items[at] = item), at);
    row.ariaSelected = at === this.at;
    if (!row.isEqualNode(this.#rows[at])) this.#rows[at].replaceWith((this.#rows[at] = row));
  }

  showOthers(others) {
    this.#others = others;
    for (const item of this.items) this.update(item);
  }

  // Leave the text in hand, and do `work`, which can ask whether a later step has overtaken it.
  async #step(work) {
    const asked = ++this.#asked, isLatest = () => asked === this.#asked;
    this.failedStep = null;
    this.onLeave();
    try {
      await work(isLatest);
    } catch (error) {
      if (isLatest()) this.failedStep = () => this.#step(work);
      throw error;
    }
  }

  #place(item) {
    return this.items.findIndex((other) => other.number === item.number);
  }

  #holder(item) {
    return this.#others.find((other) => other.number === item.number)?.reviewer;
  }

  #draw() {
    const more = (text, at, step) => element("li", { className: "more", onclick: guarded(() => this.load(this.items[at].number, step > 0 ? "after" : "before")) }, text);
    this.#rows = this.items.map((item, at) => this.#row(item, at));
    $("items").replaceChildren(
      ...(this.fromStart ? [] : [more("Earlier", 0, -1)]),
      ...this.#rows,
      ...(this.items.length < PAGE ? [] : [more("More", this.items.length - 1, 1)]),
    );
  }

  #row(item, at) {
    const { decision, status } = item, holder = this.#holder(item);
    const mark = decision && status !== "review"
      ? `${decision.approved ? "approved by " : status === "query" ? "" : "✓ "}${decision.reviewer}`
      : holder ? `${holder} is here` : `${status === "auto" ? "auto " : ""}${percent(item.confidence)}`;
    return element(
      "li",
      { className: status, role: "option", onclick: guarded(() => this.select(at)) },
      element("span", { dir: "auto" }, titleOf(item)),
      element("span", {}, number(item.count)),
      element("small", {}, status === "review" && item.audit.length > 0 && `${item.audit[0].coded_name.replaceAll("|", " + ")} → `, answerOf(item)),
      element("small", {}, mark),
    );
  }
}
