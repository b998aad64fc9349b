// The open file with its list and its panel, kept in step with the service and so with the other reviewers.

import { get, post, request } from "./api.js";
import { $, say } from "./dom.js";
import { List } from "./list.js";
import { Panel } from "./panel.js";
import { knownReviewer } from "./reviewer.js";
import { progress, showFiles, showTally } from "./tally.js";

const PULSE_MS = 1500, PULSE_WHILE_CODING_MS = 500;
const tab = crypto.getRandomValues(new Uint32Array(2)).join("-");

// `index` is what the service serves, `file` the open upload's id, and `status` the last news of that upload.
export const desk = { index: null, file: null, status: null };
export const panel = new Panel();
export const list = new List(() => panel.close(), async (listed) => {
  const item = await panel.open(desk.file, listed), { show, order } = list.view;
  if (item) list.update(item);
  const place = { file: desk.file, show, order, ...(list.current && { at: list.current.number }) };
  history.replaceState(null, "", `#${new URLSearchParams(place)}`);
  pulse().catch(() => {});  // The next heartbeat deals with a failure.
});

let revision = null, statusAsked = 0, statusShown = 0, onceCoded = null;
const isCoding = () => desk.status !== null && desk.status.done < desk.status.items;

export async function openFile(wanted, at) {
  const files = await get("files"), chosen = files.find((one) => one.id === wanted) ?? files[0];
  panel.close();
  // Another file starts with its whole list. The address may have chosen the first one's.
  if (desk.file) $("filter").value = "", $("show").selectedIndex = 0;
  Object.assign(desk, { file: chosen?.id ?? null, status: null });
  revision = onceCoded = null;
  showFiles(files, desk.file);
  document.body.classList.toggle("has-file", Boolean(chosen));
  $("welcome").hidden = Boolean(chosen);
  if (!chosen) return;
  list.clear(desk.file);
  $("item").hidden = true;
  await Promise.all([refreshStatus(), pulse().then(() => list.load(chosen.id === wanted ? at : undefined))]);
  if (desk.file !== chosen.id) return;
  const { columns, context, notes } = desk.status;
  const used = [...Object.entries(columns).map(([role, name]) => `${role}s from “${name}”`), ...context.map((name) => `context from “${name}”`)];
  say([`Reading ${used.join(", ")}.`, ...notes].join(" "));
}

// Tell the service where this reviewer is, and learn where the others are. Gives a value that changes with any news.
export async function pulse() {
  const { file } = desk, answer = await post(`files/${file}/pulse`, { tab, reviewer: knownReviewer(), number: panel.item?.number });
  if (file === desk.file) list.showOthers(answer.others);
  return answer.revision;
}

export async function refreshStatus() {
  const asked = ++statusAsked, status = await get(`files/${desk.file}`);
  if (asked < statusShown || status.id !== desk.file) return;
  statusShown = asked;
  list.isStale ||= isCoding() && status.done === status.items;
  showTally((desk.status = status), desk.index);
}

export async function recode() {
  await request(`files/${desk.file}/recode`, { method: "POST" });
  say("Coding again, with what was decided since…");
  await awaitCoding("Coded again");
}

// The file is being coded anew. When that ends, the message says `what` was done and how the file stands.
export async function awaitCoding(what) {
  await refreshStatus();
  [onceCoded, revision] = [what, null];
  await catchUp();
}

async function catchUp() {
  const { file } = desk, now = await pulse();
  if (list.failedStep) await list.failedStep();
  if (now === revision || file !== desk.file) return;
  await Promise.all([refreshStatus(), list.refresh()]);
  if (file !== desk.file || !desk.status) return;
  revision = now;
  if (onceCoded && !isCoding()) {
    say(`${onceCoded}: ${progress(desk.status)}.`);
    [onceCoded, list.isStale] = [null, true];
  }
  await showNews();
}

// A text in hand keeps the reviewer's choice. If they have made none, it is opened again with its new proposal.
async function showNews() {
  const { current } = list, { item } = panel;
  if (!current) return list.load();
  if (current.number !== item?.number || ["seen", "status", "concept_name"].every((key) => current[key] === item[key])) return;
  const isBusy = panel.isTouched || document.querySelector("dialog[open]") || document.activeElement === $("comment");
  return current.decision || isBusy ? panel.restate(current) : list.select(list.at);
}

export async function heartbeat() {
  try {
    if (document.hidden) return;
    const { file } = desk, wasAway = !$("offline").hidden, files = await get("files");
    if (file !== desk.file) return;
    if (wasAway) say("The service is back. Repeat your last decision if it was not taken.");
    if (files.some((one) => one.id === desk.file)) {
      showFiles(files, desk.file);
      await catchUp();
    } else if ((file || files.length) && !$("upload-dialog").open) {
      const removed = desk.status?.name;
      await openFile();
      if (removed) say(`${removed} was removed.`);
    }
  } catch (error) {
    if (error.status === undefined) throw error;  // The service's failures are shown above, or pass by the next beat.
  } finally {
    setTimeout(heartbeat, isCoding() ? PULSE_WHILE_CODING_MS : PULSE_MS);
  }
}
