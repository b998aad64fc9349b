// The upload dialog, with the preview from which the columns are picked.

import { request } from "./api.js";
import { $, ask, counted, element } from "./dom.js";
import { reviewer } from "./reviewer.js";

const form = $("upload-dialog").querySelector("form"), fields = form.elements;
const ROLES = { text: "Choose a column", code: "None", count: "None" };
let previewing = null;

async function send(path, more) {
  const [file] = fields.file.files, named = ["text_column", "sheet", "encoding"].map((name) => [name, fields[name].value]);
  const query = { name: file.name, ...Object.fromEntries(named), whole_lines: fields.whole_lines.checked, ...more };
  return (await request(path, { method: "POST", query, body: file })).json();
}

function showPreview({ columns, rows, row_count, picked, context, header, mappings }) {
  const names = columns.map((name, at) => (header === false || !name.trim() ? `Column ${at + 1}` : name));
  for (const [role, none] of Object.entries(ROLES)) {
    const options = names.map((name, at) => element("option", { value: at }, name));
    fields[`${role}_at`].replaceChildren(element("option", { value: "" }, none), ...options);
    fields[`${role}_at`].value = picked[role] ?? "";
  }
  const tick = (name, at) => element("input", { type: "checkbox", name: "context_at", value: at, checked: context.includes(at), ariaLabel: `${name} as context` });
  const heads = names.map((name, at) => element("th", {}, name, element("label", { className: "tick" }, tick(name, at), "context")));
  const lines = rows.map((cells) => element("tr", {}, ...cells.map((cell) => element("td", { dir: "auto" }, cell))));
  form.querySelector("table").replaceChildren(element("tr", {}, ...heads), ...lines);
  $("row-count").textContent = `${counted(row_count, "row")}.`;
  $("has-header").hidden = header === null;
  fields.header.checked = Boolean(header);
  $("has-mappings").hidden = !mappings;
  $("has-mappings").lastElementChild.textContent = `Take over its ${counted(mappings, "approved mapping")} as decisions`;
  $("preview").hidden = false;
  markUsedColumns();
}

// A column that holds the texts, the codes or the counts cannot be context too.
function markUsedColumns() {
  const used = Object.keys(ROLES).map((role) => fields[`${role}_at`].value);
  for (const tick of form.querySelectorAll("[name=context_at]")) {
    tick.disabled = used.includes(tick.value);
    tick.parentElement.style.visibility = tick.disabled ? "hidden" : "";
  }
}

function preview(header) {
  form.querySelector(".error").textContent = "";
  $("preview").hidden = header === undefined;
  if (!fields.file.files.length) return;
  const asked = (previewing = send("files/preview", { header }).then((seen) => asked === previewing && showPreview(seen)));
  asked.catch((error) => {
    if (asked !== previewing) return;
    form.querySelector(".error").textContent = error.message;
    form.querySelector("details").open = true;
  });
}

// Gives the service's answer, or null if the dialog was cancelled.
export function upload() {
  form.reset();
  preview();
  form.onchange = ({ target }) => {
    if (target === fields.header) preview(target.checked);
    else if (target.closest("#preview")) markUsedColumns();
    else preview();
  };
  return ask("upload-dialog", async () => {
    await previewing;
    if (!fields.text_at.value) throw new Error("Choose the column that holds the texts.");
    const picked = Object.keys(ROLES).map((role) => [`${role}_at`, fields[`${role}_at`].value]);
    const takes = !$("has-mappings").hidden && fields.take_mappings.checked, importer = takes ? await reviewer() : "";
    if (takes && !importer) throw new Error("Taking over the mappings needs your name.");
    const context_at = new FormData(form).getAll("context_at");
    return send("files", { ...Object.fromEntries(picked), context_at, header: fields.header.checked, importer });
  });
}
