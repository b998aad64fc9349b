// The text in hand: what is known of it, its candidates, the search, and the concepts chosen so far.

import { get } from "./api.js";
import { $, ask, counted, element, localTime, markSelected, percent, quoted, say } from "./dom.js";
import { explain } from "./flags.js";

// A text must stand this long before a key can decide on it, so that a key that is hit twice decides once.
const GLANCE_MS = 250;
const NONE = -1;

export const named = ({ concept_name, llt_name }) => concept_name + (llt_name ? ` (${llt_name})` : "");
export const outcomeOf = ({ decision, concepts }) =>
  concepts.map(named).join(" + ") || { uncodable: "uncodable", query: "a query to the site", review: "open again" }[decision];

export class Panel {
  item = null;
  isTouched = false;  // The reviewer has begun to choose.
  isOvertaken = false;  // Someone has decided on the text since it was opened.
  #shown = [];
  #at = NONE;
  #added = new Map();
  #drafts = new Map();  // Comments that were typed and not yet saved.
  #asked = 0;
  #missedKey = false;

  constructor() {
    $("comment").oninput = () => this.item && this.#drafts.set(this.#draftKey, $("comment").value);
    new ResizeObserver(() => markSelected($("candidates"), $("candidates").children[this.#at])).observe($("candidates"));
  }

  get isReady() {
    return this.item !== null && $("item").ariaBusy === "false";
  }

  // Do this only if what is on the screen is what it would act on.
  whenReady(work) {
    this.#missedKey = !this.isReady;
    return this.#missedKey ? undefined : work();
  }

  mayDecide() {
    if (!this.isReady || !("seen" in $("item").dataset)) return false;
    if (!this.#missedKey) return true;
    this.#missedKey = false;
    say("A key came while the candidates were loading. Check your choice, and press again.", true);
    return false;
  }

  // What Enter accepts, each concept as its result columns.
  get chosen() {
    const selected = this.#selected, own = selected && !this.#added.has(selected.concept_id) ? [selected] : [];
    return [...this.#added.values(), ...own].map(({ concept_id, concept_name, details }) => ({ ...details, concept_id, concept_name }));
  }

  close() {
    this.item = null;
    $("item").ariaBusy = true;
    delete $("item").dataset.seen;
    return ++this.#asked;
  }

  // The text is shown at once as the list has it, so that the two agree even if the candidates never come.
  async open(file, listed) {
    const asked = this.close();
    $("nothing").hidden = Boolean(listed);
    $("item").hidden = !listed;
    if (!listed) return;
    Object.assign(this, { file, isTouched: false, isOvertaken: false });
    this.#added = new Map();
    this.#describe(listed);
    $("text").scrollTop = $("about").scrollTop = 0;
    $("candidates").replaceChildren();
    $("chosen").textContent = $("comment").value = "";
    const item = await get(`files/${file}/items/${listed.number}`);
    if (asked !== this.#asked) return;
    this.item = item;
    // What was decided comes first, as it was decided, so that Enter confirms it.
    const decided = (item.decision?.concepts ?? []).map(({ concept_id, concept_name, ...details }) => ({
      ...item.result.candidates.find((candidate) => candidate.concept_id === concept_id),
      ...{ concept_id, concept_name, details },
    }));
    // A proposal with several concepts, as an approved term may have, is accepted whole too.
    const together = item.decision ? decided : item.result.candidates.slice(0, item.result.parts.length);
    if (together.length > 1) for (const concept of together) this.#added.set(concept.concept_id, concept);
    const others = item.result.candidates.filter((one) => !decided.some((own) => own.concept_id === one.concept_id));
    this.candidates = [...decided, ...others];
    this.#describe(item);
    $("comment").value = this.#drafts.get(this.#draftKey) ?? item.comment;
    setTimeout(() => this.item === item && ($("item").dataset.seen = ""), GLANCE_MS);
    if (document.activeElement !== $("search")) $("search").value = "";
    if ($("search").value) await this.search($("search").value);
    else this.#show(this.candidates, decided.length || (!item.decision && item.result.decision !== "no_match") ? 0 : NONE);
    return item;
  }

  // Take in what has happened to the text meanwhile, and leave the reviewer's choice as it is.
  restate(now) {
    if (now.number !== this.item?.number || now.seen < this.item.seen) return;
    this.isOvertaken ||= now.seen > this.item.seen;
    this.#describe(Object.assign(this.item, now));
  }

  dropDraft() {
    if (this.item) this.#drafts.delete(this.#draftKey);
  }

  // Only a concept that has the query's words or code is selected. The nearest in meaning may be far from it.
  async search(query) {
    if (!this.item) return;
    if (!query.trim()) return this.#leaveSearch();
    const asked = ++this.#asked;
    this.isTouched = $("item").ariaBusy = true;
    let found = [];
    try {
      found = (await get("concepts", { q: query })).concepts;
    } finally {
      if (asked === this.#asked) this.#show(found, found.length && found[0].found_by !== "meaning" ? 0 : NONE);
    }
  }

  // Esc leaves the search. Outside one, it leaves only the concepts that were added.
  escape() {
    if (!this.item) return;
    if ($("search").value || this.#shown !== this.candidates) this.#leaveSearch();
    else if (this.#added.size) this.#mark(NONE);
  }

  select(at) {
    if (at < 0 || at >= this.#shown.length) return;
    this.isTouched = true;
    this.#mark(at);
  }

  move(step) {
    this.select(this.#at + step);
  }

  // The selected concept is accepted too, so one that is taken out is no longer selected.
  toggleAdded() {
    const concept = this.#selected;
    if (!concept) return;
    this.isTouched = true;
    if (this.#added.delete(concept.concept_id)) return this.#mark(NONE);
    this.#added.set(concept.concept_id, concept);
    this.#mark(this.#at);
  }

  async pickLlt() {
    const concept = this.#selected, { item } = this;
    if (!concept) return say("Select a concept first.", true);
    this.isTouched = $("item").ariaBusy = true;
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

  get #selected() {
    return this.#shown[this.#at];
  }

  get #draftKey() {
    return `${this.file} ${this.item.number}`;
  }

  // Whoever searched did not want the first candidate, so nothing is selected. What was added is listed on top.
  #leaveSearch() {
    this.#asked++;
    $("search").value = "";
    const isNew = (concept) => !this.candidates.some((other) => other.concept_id === concept.concept_id);
    const own = this.candidates.map((concept) => this.#added.get(concept.concept_id) ?? concept);
    this.candidates = [...[...this.#added.values()].filter(isNew), ...own];
    this.#show(this.candidates, NONE);
  }

  #describe({ text, context, count, source_code, status, concept_name, decision, result, preferred, audit }) {
    $("text").textContent = text || "(no text)";
    $("context").replaceChildren(...Object.entries(context).map(([name, value]) => element("span", {}, `${name} `, element("b", {}, value))));
    $("facts").textContent = [source_code && `Code ${source_code}`, counted(count, "row")].filter(Boolean).join(" · ");
    const since = preferred && preferred !== concept_name ? ` After later decisions, the index would propose ${preferred}.` : "";
    const how = result?.matched_source === "approved" ? "by an approved term" : "automatically";
    $("standing").className = status;
    $("standing").textContent = decision
      ? `${decision.approved ? "Approved" : "Decided"} by ${decision.reviewer}, ${localTime(decision.time)}: ${outcomeOf(decision)}`
      : { auto: `Coded ${how}: ${concept_name?.replaceAll("|", " + ")}.${since}`, no_match: "Nothing seems to fit." }[status] ?? "";
    $("audit").replaceChildren(...auditLines(audit).map((line) => element("li", {}, line)));
    const flags = decision || !result ? [] : result.flags.filter((flag) => flag !== "audited");
    $("flags").replaceChildren(...flags.map((flag) => element("li", {}, explain(flag))));
    $("reopen").disabled = !decision;
    $("approve").ariaPressed = Boolean(decision?.approved);
  }

  #show(concepts, at) {
    this.#shown = concepts;
    $("candidates").replaceChildren(...concepts.map((concept, place) => candidateRow(concept, place, this.item)));
    [...$("candidates").children].forEach((row, place) => (row.onclick = () => this.whenReady(() => this.select(place))));
    $("candidates").scrollTop = 0;
    $("found").hidden = concepts === this.candidates || concepts[0]?.found_by !== "meaning";
    $("found").textContent = "No term has these words or this code. The nearest in meaning:";
    this.#mark(at);
    $("item").ariaBusy = false;
  }

  #mark(at) {
    const rows = [...$("candidates").children];
    this.#at = at;
    rows.forEach((row, place) => row.classList.toggle("added", this.#added.has(this.#shown[place].concept_id)));
    const names = this.chosen.map(named).join(" + ");
    $("chosen").textContent = names ? `Enter accepts: ${names}` : "No concept is selected.";
    $("chosen").className = names ? "" : "quiet";
    markSelected($("candidates"), rows[at]);
  }
}

// One line for each way in which an audited text was coded.
function auditLines(notes) {
  return [...Map.groupBy(notes, (note) => note.coded_name)].map(([name, [{ line, evidence }, ...more]]) =>
    `Coded as ${name.replaceAll("|", " + ")} in line ${line}${more.length ? ` and ${more.length} more` : ""}. ${evidence}`);
}

function candidateRow(concept, at, { result, audit }) {
  const { details } = concept, line = (text, className = "") => text && element("small", { className }, text);
  const isProposal = !concept.found_by && concept.concept_id === result.concept_id;
  const code = [details.vocabulary_id, details.concept_code].filter(Boolean).join(" ");
  const kind = [code, details.domain_id, details.concept_class_id, details.semantic_types];
  const matched = concept.matched_text && concept.matched_source !== "name" && `${concept.matched_source} ${quoted(concept.matched_text)}`;
  // The index has learned the coding that an audit doubts, so its scores would mislead.
  const roles = [audit[0]?.proposal[concept.concept_id] !== undefined && "proposed", audit.some((note) => concept.concept_id in note.coded) && "as coded"];
  const share = audit.length ? roles.map((role) => line(role)) : [percent(isProposal ? result.confidence : concept.score), line(isProposal && "confidence")];
  return element(
    "li",
    { role: "option" },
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
    element("div", { className: "share" }, ...share),
  );
}
