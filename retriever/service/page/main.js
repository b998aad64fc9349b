// The page's flow and its keys.

import { get, post, request } from "./api.js";
import { $, ask, element, say } from "./dom.js";
import { download, showTally, upload } from "./files.js";
import { List } from "./list.js";
import { Panel } from "./panel.js";

const guarded = (work) => async (...given) => {
  try {
    await work(...given);
  } catch (error) {
    say(error.message, true);
  }
};

const panel = new Panel();
const list = new List(() => panel.close(), async (listed) => {
  const item = await panel.open(file, listed);
  if (item) list.update(item);
  const place = { file, show: $("show").value, order: $("order").value, ...(list.current && { at: list.current.number }) };
  history.replaceState(null, "", `#${new URLSearchParams(place)}`);
}, guarded);
let index, file, fileName, saving = false, poll, reviewerName = localStorage.getItem("reviewer");

async function start() {
  index = await get("index");
  $("ontology").textContent = `${index.ontology} ${index.release}`;
  $("pick-llt").hidden = index.format !== "meddra";
  $("reviewer").textContent = reviewerName ?? "Your name";
  const place = new URLSearchParams(location.hash.slice(1));
  for (const id of ["show", "order"]) {
    $(id).value = place.get(id);
    $(id).selectedIndex = Math.max(0, $(id).selectedIndex);
  }
  await openFile(place.get("file"), place.get("at") ?? undefined);
}

async function openFile(wanted, at) {
  panel.close();
  const files = await get("files");
  const label = ({ name, uploaded }) => `${name} (${new Date(uploaded).toLocaleDateString()})`;
  $("file").replaceChildren(...files.map((one) => element("option", { value: one.id }, label(one))));
  const chosen = files.find((one) => one.id === wanted) ?? files[0];
  [file, fileName] = [chosen?.id, chosen?.name];
  document.body.classList.toggle("has-file", Boolean(file));
  $("file").hidden = !file;
  $("welcome").hidden = Boolean(file);
  if (!file) return;
  $("file").value = file;
  const { columns, notes, error } = await refreshTally();
  const used = Object.entries(columns).map(([role, name]) => `${role}s from “${name}”`);
  if (!error) say([`Reading ${used.join(", ")}.`, ...notes].join(" "));
  await list.load(file, file === wanted ? at : undefined);
}

// While the file is being coded, this repeats itself. The list is left alone once it has something to work on.
async function refreshTally(wasCoding = false) {
  clearTimeout(poll);
  const status = await get(`files/${file}`), coding = status.done < status.items;
  if (status.id !== file) return status;
  showTally(status);
  if (status.error) say(status.error, true);
  if (coding) poll = setTimeout(guarded(() => refreshTally(true)), 500);
  list.isStale ||= wasCoding && !coding;
  if (wasCoding && !list.current) await list.load(file);
  return status;
}

// Each tab keeps the name that it shows.
async function reviewer(change = false) {
  if (change || !reviewerName) reviewerName = (await ask("name-dialog", (form) => form.reviewer.trim())) ?? reviewerName;
  if (reviewerName) localStorage.setItem("reviewer", ($("reviewer").textContent = reviewerName));
  return reviewerName;
}

// One write at a time. If someone else has come between, their decision on that item is shown.
async function write(number, work) {
  if (saving) return;
  saving = true;
  try {
    const name = await reviewer();
    if (name) await work(name);
  } catch (error) {
    if (error.status === 409) await reveal(number);
    throw error;
  } finally {
    saving = false;
  }
  await refreshTally();
}

const reveal = async (number) => list.reveal(await get(`files/${file}/items/${number}`));
const undoable = () => JSON.parse(sessionStorage.getItem(`undo ${file}`) ?? "[]");
const setUndoable = (steps) => sessionStorage.setItem(`undo ${file}`, JSON.stringify(steps.slice(-500)));

function decide(decision) {
  if (saving || !panel.mayDecide()) return;
  const { item } = panel, concepts = decision === "accepted" ? panel.chosen() : [];
  if (decision === "review" && !item.decision) return;
  return write(item.number, async (name) => {
    const { text, source_code, seen, result: { concept_id, confidence } } = item;
    const made = await post("decisions", {
      ...{ reviewer: name, text, source_code, seen, decision, concepts, file: fileName },
      proposed: { concept_id, confidence },
    });
    setUndoable([...undoable(), { id: made.id, number: item.number }]);
    const names = made.concepts.map((concept) => concept.concept_name).join(" + ");
    say(`“${text}”: ${names || { uncodable: "uncodable", review: "open again" }[decision]}`);
    list.update({ ...item, status: decision, concept_name: names, decision: made });
    if (list.current?.number === item.number) await (decision === "review" ? list.select(list.at) : list.move(1));
  });
}

function undo() {
  const steps = undoable(), last = steps.pop();
  if (!last) return say("There is nothing to undo. r reopens a decided text.");
  return write(last.number, async (name) => {
    try {
      const made = await post(`decisions/${last.id}/undo`, { reviewer: name });
      say(`Undid the decision on “${made.text}”.`);
    } catch (error) {
      if (error.status < 500) setUndoable(steps);
      throw error;
    }
    setUndoable(steps);
    await reveal(last.number);
  });
}

function cycle(id) {
  $(id).selectedIndex = ($(id).selectedIndex + 1) % $(id).length;
  return list.load(file);
}

async function recode() {
  await request(`files/${file}/recode`, { method: "POST" });
  say("Coding again, with what was decided since.");
  await refreshTally(true);
}

const ANYWHERE = {
  o: async () => {
    const uploaded = await upload();
    if (uploaded) await openFile(uploaded);
  },
  "?": () => ask("help-dialog", () => null),
};
const WITH_A_FILE = {
  Enter: () => decide("accepted"),
  x: () => decide("uncodable"),
  r: () => decide("review"),
  u: undo,
  a: () => panel.whenReady(() => panel.toggleAdded()),
  l: () => panel.whenReady(() => panel.pickLlt()),
  ArrowDown: () => panel.whenReady(() => panel.move(1)),
  ArrowUp: () => panel.whenReady(() => panel.move(-1)),
  ...Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8, 9].map((key) => [key, () => panel.whenReady(() => panel.select(key - 1))])),
  ...Object.fromEntries(["j", "ArrowRight"].map((key) => [key, () => list.move(1)])),
  ...Object.fromEntries(["k", "ArrowLeft"].map((key) => [key, () => list.move(-1)])),
  "/": () => $("search").select(),
  Escape: () => panel.endSearch(),
  t: () => $("filter").select(),
  f: () => cycle("show"),
  s: () => cycle("order"),
  d: () => download(file, index.format),
  c: recode,
};
const actionOf = (key) => ANYWHERE[key] ?? (file && WITH_A_FILE[key]);

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (document.querySelector("dialog[open]")) {
    // Browsers differ in whether Enter in a list sends its form.
    if (key === "Enter" && target.matches("select[size]")) event.preventDefault(), target.form.requestSubmit();
    return;
  }
  if (target.matches("input")) {
    if (key === "Enter" || key === "Escape") target.blur();
    if (target.id !== "search" || !["ArrowDown", "ArrowUp", "Escape"].includes(key)) return;
  }
  if (target.matches("select") || (target.matches("button") && key === "Enter") || !actionOf(key)) return;
  event.preventDefault();
  if (!event.repeat || /^(Arrow|[jk]$)/.test(key)) guarded(actionOf(key))();
});
for (const button of document.querySelectorAll("[data-key]")) {
  button.onclick = guarded(() => (button.blur(), actionOf(button.dataset.key)()));
}
for (const id of ["show", "order"]) $(id).onchange = guarded(() => ($(id).blur(), list.load(file)));
$("filter").oninput = guarded(() => list.load(file));
$("search").oninput = guarded(() => panel.search($("search").value));
$("file").onchange = guarded(() => ($("file").blur(), openFile($("file").value)));
$("reviewer").onclick = guarded(() => reviewer(true));
$("remove").onclick = guarded(async () => {
  if (!confirm(`Remove ${fileName}? Its decisions stay in the log.`)) return;
  await request(`files/${file}`, { method: "DELETE" });
  say("");
  await openFile();
});
guarded(start)();
