// Uploading and downloading, and how far a file has come.

import { inPageTerms, request } from "./api.js";
import { $, ask, counted, element, number, say } from "./dom.js";

const STATUSES = ["accepted", "uncodable", "auto", "review", "no_match"];

export function upload() {
  return ask("upload-dialog", async ({ file, ...columns }) => {
    const response = await request("files", { method: "POST", query: { name: file.name, ...columns }, body: file });
    $("upload-dialog").querySelector("form").reset();
    return (await response.json()).id;
  });
}

export function download(file, ontologyFormat) {
  const dialog = $("download-dialog"), format = dialog.querySelector("select");
  dialog.querySelector("[value=omop]").disabled = ontologyFormat !== "omop";
  dialog.querySelector("[value=sdtm]").disabled = ontologyFormat !== "meddra";
  format.onchange = () => {
    for (const label of dialog.querySelectorAll("[data-formats]")) label.hidden = !label.dataset.formats.includes(format.value);
  };
  format.onchange();
  return ask("download-dialog", async (query) => {
    const response = await request(`files/${file}/download`, { query });
    const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
    const link = element("a", { href: URL.createObjectURL(await response.blob()), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    say([`Downloaded ${name}.`, ...JSON.parse(response.headers.get("X-Notes")).map(inPageTerms)].join(" "));
  });
}

export function showTally({ items, done, statuses, rows }) {
  const sum = (counts, ...names) => names.reduce((total, name) => total + (counts[name] ?? 0), 0);
  const allRows = sum(rows, ...STATUSES), open = sum(statuses, "review", "no_match");
  $("bar").replaceChildren(...STATUSES.map((status) => element("div", { className: status })));
  STATUSES.forEach((status, at) => ($("bar").children[at].style.flexGrow = rows[status] ?? 0));
  const settled = Math.floor((100 * sum(rows, "accepted", "uncodable", "auto")) / Math.max(1, allRows));
  $("counts").textContent =
    `${number(open)} to review, ${number(sum(statuses, "auto"))} auto, ${number(sum(statuses, "accepted", "uncodable"))} decided` +
    ` · ${settled}% of ${counted(allRows, "row")} settled`;
  $("coding").hidden = done === items;
  Object.assign($("progress"), { max: items, value: done });
  $("done").textContent = `${number(done)} of ${number(items)}`;
}
