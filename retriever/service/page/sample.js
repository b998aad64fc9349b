// Drawing a random sample, and calibrating the index on it.

import { post, request } from "./api.js";
import { awaitCoding, desk, list, refreshStatus } from "./desk.js";
import { $, ask, confirmed, counted, say } from "./dom.js";

export async function drawSample() {
  $("replaces").hidden = !desk.status.sample;
  const draw = ({ rows, among }) => request(`files/${desk.file}/sample`, { method: "POST", json: { rows: Number(rows), among } });
  if (!(await ask("sample-dialog", draw))) return;
  $("show").value = "sample";
  $("filter").value = "";
  say("Decide each text of the sample. Enter confirms an automatic coding.");
  await Promise.all([refreshStatus(), list.load()]);
}

export async function calibrate() {
  const question = "This sets the confidence and the thresholds of the saved index by the sample, for everyone who uses that index.";
  if (!(await confirmed([question, "All files are then coded again."], "Calibrate", "Cancel"))) return;
  say("Calibrating…");
  const { rows, left_out, notes } = await post(`files/${desk.file}/calibrate`);
  const without = left_out ? ` Without the ${counted(left_out, "row")} that got no single coding, it may be too sure.` : "";
  await awaitCoding(`Calibrated on ${counted(rows, "row")}.${without} ${[...notes, "Coded again"].join(" ")}`);
}
