// What stands above the list: the files, how far the open one has come, its warnings and its sample.

import { $, counted, element, localTime, number } from "./dom.js";

const DECIDED = ["accepted", "uncodable", "query"], OPEN = ["review", "no_match"];
const BAR = ["accepted", "uncodable", "auto", "query", ...OPEN];
const sum = (counts, names) => names.reduce((total, name) => total + (counts[name] ?? 0), 0);

export const progress = ({ statuses }) =>
  `${number(sum(statuses, OPEN))} to review, ${number(statuses.auto ?? 0)} auto, ${number(sum(statuses, DECIDED))} decided`;

// `files` has the newest first. Those of one name are numbered from the oldest, in front, where a long name cannot hide it.
export function showFiles(files, chosen) {
  const options = files.map((file) => {
    const alike = files.filter(({ name }) => name === file.name).reverse();
    const copy = alike.length > 1 ? `(${alike.indexOf(file) + 1}) ` : "";
    return element("option", { value: file.id }, `${copy}${file.name} · ${localTime(file.uploaded)}`);
  });
  // Replacing the options would close the menu while someone is choosing from it.
  const values = (list) => [...list].map((option) => option.value).join();
  if (values(options) !== values($("file").options)) $("file").replaceChildren(...options);
  if ($("file").value !== chosen && document.activeElement !== $("file")) $("file").value = chosen;
  $("file").hidden = !files.length;
}

export function showTally(status, index) {
  const { items, done, rows, reviewers } = status, allRows = sum(rows, BAR);
  $("bar").replaceChildren(...BAR.map((name) => element("div", { className: name })));
  BAR.forEach((name, at) => ($("bar").children[at].style.flexGrow = rows[name] ?? 0));
  const settled = Math.floor((100 * sum(rows, ["accepted", "uncodable", "auto"])) / Math.max(1, allRows));
  $("counts").textContent = `${progress(status)} · ${settled}% of ${counted(allRows, "row")} settled`;
  $("team").textContent = reviewers.map(([name, count]) => `${name}: ${number(count)}`).join(", ");
  $("order").options[0].text = status.audit ? "Most suspect" : "Most frequent";
  $("coding").hidden = done === items;
  $("recode").disabled = done < items;
  Object.assign($("progress"), { max: items, value: done });
  $("done").textContent = `${number(done)} of ${number(items)}`;
  showWarnings(status);
  showSample(status.sample, index.precision);
}

function showWarnings({ id, warnings, error }) {
  const [text, hide] = $("warnings").children, key = `hidden warnings ${id}`;
  text.textContent = [error, ...warnings].filter(Boolean).join(" ");
  $("warnings").hidden = ["", sessionStorage.getItem(key)].includes(text.textContent);
  hide.onclick = () => {
    sessionStorage.setItem(key, text.textContent);
    $("warnings").hidden = true;
  };
}

function showSample(sample, target) {
  $("sample").hidden = !sample;
  if (!sample) return;
  const { rows, texts_left, auto, right, interval } = sample, share = (value) => `${(100 * value).toFixed(1)}%`;
  const found = `${number(right)} of ${counted(auto, "auto row")} right`;
  const outcome = interval
    ? `${found}. Precision ${share(right / auto)} (95% interval ${interval.map(share).join(" to ")}), against a target of ${share(target)}.`
    : texts_left ? `${counted(texts_left, "text")} left to review${auto ? `, and so far ${found}` : ""}.` : "none of them was auto.";
  $("sample").firstElementChild.textContent = `Sample of ${counted(rows, "row")}: ${outcome}`;
  $("calibrate").hidden = texts_left > 0;
}
