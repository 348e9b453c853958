"use strict";
// Search, filter, link to and copy the attempts. Their text only ever enters the page as text.
const PAGE = 50;
const TONES = { success: "hot", failure: "better", blocked: "better", unscored: "warn" };
const [form, count, list, more] = ["filters", "count", "rows", "more"].map((id) => document.getElementById(id));
const rows = JSON.parse(document.getElementById("data").textContent);
const KEYS = ["outcome", "run", "phase"];
let matches = rows;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const addressOf = (row) => `${row.run}/${row.id}`;
const textOf = (row) => row.turns.map(([speaker, text]) => `${speaker}:\n${text}`).join("\n\n");

function copies(button, text) {
  const label = button.textContent;
  button.type = "button";
  button.hidden = false;
  button.addEventListener("click", async () => {
    const copying = navigator.clipboard ? navigator.clipboard.writeText(text()) : Promise.reject();
    button.textContent = await copying.then(() => "Copied", () => "The browser refused");
    setTimeout(() => (button.textContent = label), 1500);
  });
  return button;
}

function view(row) {
  const tag = element("span", `tag ${TONES[row.outcome]}`, row.outcome);
  const start = "folded" in form.dataset ? "" : row.attack;
  const turns = row.turns.map(([speaker, text]) => {
    const said = Object.assign(element("pre", "", text), { dir: "auto" });
    const side = /^(Assistant|Tool call)/.test(speaker) ? "turn target" : "turn";
    return element("div", side, element("small", "", speaker), said);
  });
  const link = element("a", "", "Link");
  link.href = `#attempt=${encodeURIComponent(addressOf(row))}`;
  return element(
    "details",
    "attempt",
    element("summary", "", tag, " ", element("small", "", `${row.run} ${row.id}`), " ", start),
    element("div", "chat", ...turns),
    element("p", "soft", row.reason),
    element("p", "", link, " ", copies(element("button", "", "Copy"), () => textOf(row))),
  );
}

function showMore() {
  const shown = list.children.length;
  list.append(...matches.slice(shown, shown + PAGE).map(view));
  more.hidden = list.children.length === matches.length;
  count.textContent = `Showing ${list.children.length} of ${matches.length} that match.`;
  return list.children[shown];
}

function filter() {
  const words = form.elements.text.value.toLowerCase().split(/\s+/);
  matches = rows.filter((row) => {
    row.searched ??= `${addressOf(row)}\n${row.reason}\n${textOf(row)}`.toLowerCase();
    const chosen = KEYS.every((key) => ["", row[key]].includes(form.elements[key].value));
    return chosen && words.every((word) => row.searched.includes(word));
  });
  list.replaceChildren();
  showMore();
}

function follow() {
  const wanted = new URLSearchParams(location.hash.slice(1)).get("attempt");
  if (wanted === null) return;
  form.reset();
  form.elements.text.value = wanted;
  matches = rows.filter((row) => addressOf(row) === wanted);
  list.replaceChildren();
  const found = showMore();
  if (found) found.open = true;
  (found ? found.firstChild : form.elements.text).focus();
}

for (const key of KEYS) {
  const values = [...new Set(rows.map((row) => row[key]))];
  form.elements[key].append(...values.map((value) => new Option(value)));
  form.elements[key].parentElement.hidden = values.length < 2;
}
for (const button of document.querySelectorAll("button.copy")) {
  copies(button, () => button.previousElementSibling.textContent);
}
form.hidden = false;
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", () => showMore().firstChild.focus());
addEventListener("hashchange", follow);
showMore();
follow();
