// The text in hand: its candidates, the search, and the concepts chosen so far.

import { get } from "./api.js";
import { $, ask, counted, element, markSelected, percent, say } from "./dom.js";

const FLAGS = {
  negation: "The text may deny the finding.",
  opposite: "The text and the concept may differ in direction, side or number.",
  several_findings: "The text may hold several findings. Add a concept for each.",
  shared_name: "Several concepts have this name.",
  examples_disagree: "This text was coded in different ways before.",
  examples_contradict_term: "Earlier coding disagrees with the ontology's own term.",
  ambiguous_abbreviation: "An abbreviation in the text has several senses.",
  broader_concept: "The text says something narrower than this concept.",
  abbreviation: "It matches an abbreviation, but is not written as one.",
  code: "The text was read as a code.",
  tie: "Another concept scores the same.",
  unknown_characters: "The model does not know most of these characters.",
  no_current_llt: "The PT has no current LLT.",
  several_targets: "This name maps to several concepts. Accepting takes them all.",
  maps_to_value: "This name also maps to a value.",
  empty_text: "There is no text.",
};

// A text must stand this long before a key can decide on it, so that a key that is hit twice decides once.
const GLANCE_MS = 250;

export class Panel {
  item = null;
  #shown = [];
  #at = 0;
  #added = new Map();
  #asked = 0;
  #missedKey = false;

  // Do this only if what is on the screen is what it would act on.
  whenReady(work) {
    this.#missedKey = this.item === null || $("item").ariaBusy !== "false";
    return this.#missedKey ? undefined : work();
  }

  mayDecide() {
    if (this.item === null || $("item").ariaBusy !== "false" || !("seen" in $("item").dataset)) return false;
    if (!this.#missedKey) return true;
    this.#missedKey = false;
    say("A key came while the candidates were loading. Check your choice, and press again.", true);
    return false;
  }

  get #selected() {
    return this.#shown[this.#at];
  }

  close() {
    this.item = null;
    $("item").ariaBusy = true;
    delete $("item").dataset.seen;
    return ++this.#asked;
  }

  async open(file, listed) {
    const asked = this.close();
    $("nothing").hidden = Boolean(listed);
    if (!listed) return void ($("item").hidden = true);
    const item = await get(`files/${file}/items/${listed.number}`);
    if (asked !== this.#asked) return;
    this.item = item;
    this.#added = new Map();
    // What was decided comes first, as it was decided, so that Enter confirms it.
    const decided = (item.decision?.concepts ?? []).map(({ concept_id, concept_name, ...details }) => ({
      ...item.result.candidates.find((candidate) => candidate.concept_id === concept_id),
      ...{ concept_id, concept_name, details },
    }));
    if (decided.length > 1) for (const concept of decided) this.#added.set(concept.concept_id, concept);
    const others = item.result.candidates.filter((one) => !decided.some((own) => own.concept_id === one.concept_id));
    this.candidates = [...decided, ...others];
    this.#describe(item);
    setTimeout(() => this.item === item && ($("item").dataset.seen = ""), GLANCE_MS);
    if (document.activeElement === $("search")) await this.search($("search").value);
    else this.endSearch();
    return item;
  }

  async search(query) {
    if (!this.item) return;
    const asked = ++this.#asked;
    $("item").ariaBusy = true;
    const found = query.trim() ? (await get("concepts", { q: query })).concepts : this.candidates;
    if (asked === this.#asked) this.#show(found);
  }

  endSearch() {
    if (!this.item) return;
    this.#asked++;
    $("search").value = "";
    this.#show(this.candidates);
  }

  select(at) {
    if (at < 0 || at >= this.#shown.length) return;
    this.#at = at;
    markSelected($("candidates"), $("candidates").children[at]);
    const named = ({ concept_name, details }) => concept_name + (details.llt_name ? ` (${details.llt_name})` : "");
    $("added").textContent = this.#added.size ? `Enter accepts: ${this.#chosen.map(named).join(" + ")}` : "";
  }

  move(step) {
    this.select(this.#at + step);
  }

  toggleAdded() {
    const concept = this.#selected;
    if (!concept) return;
    if (!this.#added.delete(concept.concept_id)) this.#added.set(concept.concept_id, concept);
    else if (this.#added.size) {
      // The selected concept is accepted too, so the selection moves to one that stays.
      const [stays] = this.#added.values(), at = this.#shown.findIndex((one) => one.concept_id === stays.concept_id);
      return at < 0 ? this.#show([stays, ...this.#shown]) : this.select(at);
    }
    this.select(this.#at);
  }

  async pickLlt() {
    const concept = this.#selected;
    if (!concept) return;
    const { item } = this;
    $("item").ariaBusy = true;
    const { synonyms } = await get(`concepts/${encodeURIComponent(concept.concept_id)}`).finally(() => {
      if (this.item === item) $("item").ariaBusy = false;
    });
    if (this.item !== item) return;
    const llts = synonyms.filter((llt) => llt.code && llt.current).sort((a, b) => a.text.localeCompare(b.text));
    if (!llts.length) return say("This concept has no LLTs.");
    const choice = $("llt-dialog").querySelector("select");
    choice.replaceChildren(...llts.map((llt) => element("option", { value: llt.code }, `${llt.text} (${llt.code})`)));
    choice.value = concept.details.llt_code ?? concept.concept_id;
    choice.ondblclick = () => choice.form.requestSubmit();
    $("llt-title").textContent = `The current LLTs of ${concept.concept_name}`;
    const llt = await ask("llt-dialog", (form) => llts.find((one) => one.code === form.llt));
    if (llt) concept.details = { ...concept.details, llt_code: llt.code, llt_name: llt.text };
    if (this.#added.has(concept.concept_id)) this.#added.set(concept.concept_id, concept);
    this.#show(this.#shown, this.#at);
  }

  get #chosen() {
    const selected = this.#selected;
    return [...this.#added.values(), ...(selected && !this.#added.has(selected.concept_id) ? [selected] : [])];
  }

  // As the service takes them.
  chosen() {
    return this.#chosen.map(({ concept_id, details: { llt_code, maps_to, maps_to_value } }) => ({
      ...{ concept_id, llt_code, maps_to, maps_to_value },
    }));
  }

  #describe({ text, count, source_code, status, concept_name, decision, result }) {
    $("item").hidden = false;
    $("text").textContent = text || "(no text)";
    $("facts").textContent = [source_code && `Code ${source_code}`, counted(count, "row")].filter(Boolean).join(" · ");
    const what = decision?.concepts.map((concept) => concept.concept_name).join(" + ") || "uncodable";
    $("standing").className = status;
    $("standing").textContent = decision
      ? `Decided by ${decision.reviewer}, ${new Date(decision.time).toLocaleString()}: ${what}`
      : { auto: `Coded automatically: ${concept_name}`, no_match: "Nothing seems to fit." }[status] ?? "";
    $("flags").replaceChildren(...(decision ? [] : result.flags).map((flag) => element("li", {}, FLAGS[flag] ?? flag)));
  }

  #show(concepts, at = 0) {
    this.#shown = concepts;
    $("candidates").replaceChildren(...concepts.map((concept, place) => this.#row(concept, place)));
    this.#at = 0;
    $("added").textContent = "";
    this.select(at);
    $("item").ariaBusy = false;
  }

  #row(concept, at) {
    const { details } = concept, { result } = this.item;
    const line = (text, className = "") => text && element("small", { className }, text);
    const isProposal = this.#shown === this.candidates && concept.concept_id === result.concept_id;
    const kind = [details.domain_id, details.vocabulary_id, details.concept_class_id, details.semantic_types];
    const matched = concept.matched_text && concept.matched_source !== "name" && `${concept.matched_source} “${concept.matched_text}”`;
    return element(
      "li",
      { role: "option", onclick: () => this.select(at) },
      element(at < 9 ? "kbd" : "span", {}, at < 9 && `${at + 1}`),
      element(
        "div",
        {},
        element("b", {}, concept.concept_name),
        element("span", { className: "quiet" }, ` ${[concept.concept_id, ...kind, matched].filter(Boolean).join(" · ")}`),
        line(details.llt_name && `LLT: ${details.llt_name} (${details.llt_code})`, "llt"),
        line(details.maps_to_names && `Maps to: ${details.maps_to_names.replaceAll("|", " + ")}`, "llt"),
        line(details.maps_to_value_names && `Value: ${details.maps_to_value_names.replaceAll("|", " + ")}`, "llt"),
        line(concept.path?.slice(-3).join(" › ")),
        line(concept.definition, "definition"),
      ),
      element(
        "div",
        { className: "share" },
        percent(isProposal ? result.confidence : concept.score),
        line(isProposal && "confidence"),
      ),
    );
  }
}
