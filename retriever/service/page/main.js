// The page's start, and what its keys and buttons do.

import { get, request } from "./api.js";
import { decide, decideList, remember, undo } from "./deciding.js";
import { desk, heartbeat, list, openFile, panel, recode } from "./desk.js";
import { $, ask, confirmed, guarded, say } from "./dom.js";
import { download } from "./download.js";
import { changeReviewer, showReviewer } from "./reviewer.js";
import { calibrate, drawSample } from "./sample.js";
import { upload } from "./upload.js";

async function start() {
  showReviewer();
  const index = (desk.index = await get("index")), place = new URLSearchParams(location.hash.slice(1));
  $("ontology").textContent = `${index.ontology} ${index.release}`;
  $("pick-llt").hidden = index.format !== "meddra";
  for (const id of ["show", "order"]) {
    $(id).value = place.get(id);
    $(id).selectedIndex = Math.max(0, $(id).selectedIndex);
  }
  await openFile(place.get("file"), place.get("at") ?? undefined).finally(heartbeat);
}

async function uploadAndOpen() {
  const uploaded = await upload();
  if (!uploaded) return;
  await openFile(uploaded.id);
  if (uploaded.batch) remember({ batch: Number(uploaded.batch) });
  if (uploaded.note) say(uploaded.note);
}

async function removeFile() {
  if (!(await confirmed([`Remove ${desk.status.name} for all reviewers? Its decisions stay in the log.`], "Remove", "Cancel"))) return;
  await request(`files/${desk.file}`, { method: "DELETE" });
  say("");
  await openFile();
}

function cycle(id) {
  $(id).selectedIndex = ($(id).selectedIndex + 1) % $(id).length;
  return list.load();
}

const ANYWHERE = { o: uploadAndOpen, "?": () => ask("help-dialog", () => null) };
const WITH_A_FILE = {
  Enter: () => decide("accepted"),
  p: () => decide("accepted", true),
  x: () => decide("uncodable"),
  q: () => decide("query"),
  r: () => decide("review"),
  b: decideList,
  u: undo,
  a: () => panel.whenReady(() => panel.toggleAdded()),
  l: () => panel.whenReady(() => panel.pickLlt()),
  ArrowDown: () => panel.whenReady(() => panel.move(1)),
  ArrowUp: () => panel.whenReady(() => panel.move(-1)),
  ...Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8, 9].map((key) => [key, () => panel.whenReady(() => panel.select(key - 1))])),
  ...Object.fromEntries(["j", "ArrowRight"].map((key) => [key, () => list.move(1)])),
  ...Object.fromEntries(["k", "ArrowLeft"].map((key) => [key, () => list.move(-1)])),
  "/": () => $("search").select(),
  Escape: () => panel.escape(),
  m: () => $("comment").focus(),
  t: () => $("filter").select(),
  f: () => cycle("show"),
  s: () => cycle("order"),
  d: () => download(desk.status, desk.index),
  c: recode,
  v: drawSample,
};
const actionOf = (key) => ANYWHERE[key] ?? (desk.status && WITH_A_FILE[key]);

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (document.querySelector("dialog[open]")) {
    // A key that is held down must not answer the question that it has just raised.
    if (key === "Enter" && event.repeat) event.preventDefault();
    // Browsers differ in whether Enter in a list sends its form.
    else if (key === "Enter" && target.matches("select[size]")) event.preventDefault(), target.form.requestSubmit();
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
  button.onclick = guarded(() => (button.blur(), actionOf(button.dataset.key)?.()));
}
for (const id of ["show", "order"]) $(id).onchange = guarded(() => ($(id).blur(), list.load()));
$("filter").oninput = guarded(() => list.load());
$("search").oninput = guarded(() => panel.search($("search").value));
$("file").onchange = guarded(() => ($("file").blur(), openFile($("file").value)));
$("reviewer").onclick = guarded(changeReviewer);
$("remove").onclick = guarded(removeFile);
$("calibrate").onclick = guarded(calibrate);
guarded(start)();
