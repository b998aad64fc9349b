// Writing to the log: a decision on the text in hand, one on the whole list, and undoing either.

import { get, post } from "./api.js";
import { desk, list, panel, pulse, refreshStatus } from "./desk.js";
import { $, ask, confirmed, counted, element, localTime, number, percent, quoted, say } from "./dom.js";
import { answerOf, titleOf } from "./list.js";
import { named, outcomeOf } from "./panel.js";
import { reviewer } from "./reviewer.js";

let isWriting = false;

// One write at a time, and each under a name.
async function write(work) {
  if (isWriting) return;
  isWriting = true;
  try {
    const name = await reviewer();
    if (name) await work(name);
  } finally {
    isWriting = false;
  }
  await refreshStatus();
}

const undoable = () => JSON.parse(sessionStorage.getItem(`undo ${desk.file}`) ?? "[]");
const setUndoable = (steps) => sessionStorage.setItem(`undo ${desk.file}`, JSON.stringify(steps.slice(-500)));
// A step is a `batch`, or a decision's `id` with its item's `number`.
export const remember = (step) => setUndoable([...undoable(), step]);

const itemNow = async (number) => (await get(`files/${desk.file}/items`, { number }))[0];
const asChoice = ({ concept_id, llt_code, maps_to, maps_to_value }) => ({ concept_id, llt_code, maps_to, maps_to_value });
const codingOf = ({ decision, concepts }) => [decision, ...concepts.map((one) => Object.values(asChoice(one)).join()).sort()].join();

// `decision` is as in the log. With `togglesApproval`, the text becomes an approved term, or ceases to be one.
export function decide(decision, togglesApproval = false) {
  if (isWriting || !panel.mayDecide()) return;
  const { item } = panel, wanted = { decision, concepts: decision === "accepted" ? panel.chosen : [] };
  if (decision === "review" && !item.decision) return;
  if (decision === "accepted" && !wanted.concepts.length) return say("Select a concept first.", true);
  if (togglesApproval) wanted.approved = !(item.decision?.approved && codingOf(item.decision) === codingOf(wanted));
  return write(async (name) => {
    let comment = $("comment").value.trim();
    if (decision === "query") {
      $("query-dialog").querySelector("input").value = comment;
      if (!(comment = await ask("query-dialog", (form) => form.question.trim()))) return;
    }
    if (comment !== item.comment) wanted.comment = comment;
    if (!(await save(item, wanted, name)) || panel.item !== item) return;
    panel.dropDraft();
    await (decision === "review" ? list.select(list.at) : list.advance(pulse));
  });
}

// Log what is `wanted`, unless it holds already or the reviewer lets another's decision stand. Gives whether to go on.
async function save(item, wanted, name) {
  const held = item.decision, agrees = held !== null && codingOf(held) === codingOf(wanted);
  const { approved = agrees && held.approved, comment = agrees || !panel.isOvertaken ? item.comment : "" } = wanted;
  // In a sample, a text of a batch counts only once someone has decided on it alone. An audited one must be confirmed.
  if (agrees && approved === held.approved && comment === held.comment && !held.batch && item.status !== "review") {
    say(`${quoted(item.text)} stays as ${held.reviewer} decided: ${outcomeOf(held)}`);
    return true;
  }
  if (held && (!agrees || held.approved > approved) && (held.reviewer !== name || panel.isOvertaken)) {
    const theirs = `${held.reviewer} ${held.approved ? "approved" : "decided"} ${quoted(item.text)} on ${localTime(held.time)}: ${outcomeOf(held)}.`;
    const ours = agrees ? "You take the approval back." : `Your decision: ${outcomeOf(wanted)}.`;
    const { seen } = item, overrules = await confirmed([theirs, held.comment && `“${held.comment}”`, ours], "Overrule", "Keep theirs");
    if (!overrules) return overrules !== null && wanted.decision !== "review";
    if (item.seen !== seen) return save(item, wanted, name);
  }
  const { text, source_code, context, seen, result: { concept_id, confidence } } = item;
  try {
    const made = await post("decisions", {
      ...{ reviewer: name, text, source_code, context, seen, approved, comment, file: desk.status.name },
      ...{ decision: wanted.decision, concepts: wanted.concepts.map(asChoice), proposed: { concept_id, confidence } },
    });
    remember({ id: made.id, number: item.number });
    say(`${quoted(text)}: ${outcomeOf(made)}${approved ? ", approved" : ""}`);
    const concept_name = made.concepts.map((concept) => concept.concept_name).join("|");
    list.update({ ...item, seen: made.id, status: made.decision, concept_name, decision: made });
    return true;
  } catch (error) {
    if (error.status !== 409 || panel.item !== item) throw error;
    panel.restate(await itemNow(item.number));
    if (item.seen === seen) throw error;
    return save(item, wanted, name);
  }
}

export function decideList() {
  const { show, q } = list.view, chosen = panel.isReady ? panel.chosen : [];
  return write(async (name) => {
    const { texts, rows, plain, items, digest } = await get(`files/${desk.file}/undecided`, { show, q });
    if (!texts) return say("This list has no undecided texts.");
    const form = $("bulk-dialog").querySelector("form"), [own, same] = form.elements.how;
    const line = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", { dir: "auto" }, cell)));
    form.reset();
    form.querySelector("h2").textContent = `Decide ${counted(texts, "text")} (${counted(rows, "row")}) at once`;
    form.querySelector("table").replaceChildren(
      ...items.map((item) => line(titleOf(item), answerOf(item), percent(item.confidence), !item.plain && item.status !== "no_match" && "flagged")),
      ...(texts > items.length ? [line(`and ${number(texts - items.length)} more`)] : []),
    );
    const but = plain < texts ? `, but for the ${number(texts - plain)} with a flag or no match` : "";
    $("bulk-own").textContent = `Accept each text's own proposal${but}`;
    $("bulk-chosen").textContent = `Accept ${chosen.map(named).join(" + ") || "the selected concept"} for them all`;
    [own.disabled, same.disabled] = [!plain, !chosen.length];
    const made = await ask("bulk-dialog", ({ how, comment }) => {
      if (how === "query" && !comment.trim()) throw new Error("Write what the site should be asked.");
      const decision = ["own", "chosen"].includes(how) ? "accepted" : how, concepts = how === "chosen" ? chosen.map(asChoice) : [];
      return post(`files/${desk.file}/batches`, { reviewer: name, decision, concepts, comment, show, q, digest });
    });
    if (!made) return;
    remember({ batch: made.batch });
    say(`Decided ${counted(made.texts, "text")}. One Undo takes them all back.`);
    await list.load();
  });
}

export function undo() {
  const steps = undoable(), last = steps.pop();
  if (!last) return say("There is nothing to undo. Reopen makes a decided text open again.");
  return write(async (name) => {
    const path = last.batch ? `files/${desk.file}/batches/${last.batch}/undo` : `decisions/${last.id}/undo`;
    try {
      const { text, undone, kept } = await post(path, { reviewer: name });
      const others = kept ? ` ${counted(kept, "text")} decided again since stayed as decided.` : "";
      say(last.batch ? `Undid ${counted(undone, "decision")}.${others}` : `Undid the decision on ${quoted(text)}.`);
    } catch (error) {
      if (error.status === 0 || error.status >= 500) throw error;  // The step may be tried again.
      say(error.message, true);
    }
    setUndoable(steps);
    await (last.batch ? list.load() : list.reveal(await itemNow(last.number)));
  });
}
