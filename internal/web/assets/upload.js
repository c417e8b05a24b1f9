// Results from a table: how it is read is shown first, and only then is it stored.

import { announce, path, send } from "./api.js";
import { h } from "./dom.js";
import { number, plural } from "./format.js";
import { button, card, field, form, muted, runLink, table } from "./widgets.js";

const mostRows = 500;

// The table that is being previewed, or what the last one did. Neither outlasts the view.
let preview = null;
let outcome = "";
addEventListener("hashchange", () => show(null));

function show(next, said = "") {
  [preview, outcome] = [next, said];
  announce("changed");
}

export const uploadView = (c) => preview ? previewCard(c) : [
  outcome && h("p.card.done", { role: "status" }, outcome),
  h(".cards", { key: "tables" }, lateResults(c), earlierResults(c)),
];

const post = (c, { name, content }, query) => send("POST", path`campaigns/${c.name}/results?` + new URLSearchParams({ file: name, ...query }), content);

function tableForm(c, style, ...fields) {
  async function read({ elements }) {
    const [chosen] = elements.table.files;
    // A copy, so that what is stored is what was shown, whatever becomes of the file.
    const file = { name: chosen.name, content: new Blob([await chosen.arrayBuffer()]) };
    const query = elements.match ? { match: elements.match.value } : {};
    const place = location.hash;
    const reply = await post(c, file, { ...query, dry_run: true });
    if (place === location.hash) show({ file, query, reply });
  }
  return form(".stack", {}, read,
    field("Table", h("input", { name: "table", type: "file", required: true, accept: ".csv,.tsv,.txt,.xlsx" }), "CSV, TSV or xlsx."),
    fields, h("div", h(`button${style}`, "Preview")));
}

function lateResults(c) {
  // Only a label is chosen unasked: an instrument's own count of its rows would pass for run ids.
  const options = [c.labels.length === 0 && h("option", { value: "" }, "Choose…"), c.optimizer.match_keys.map((key) => h("option", { value: key }, key === "id" ? "id (the run's number)" : key))];
  return card("Results for waiting runs",
    muted("A table from the instrument, with a column that says which run each row is of. Empty cells go on waiting."),
    tableForm(c, ".primary", field("Match rows by", h("select", { name: "match", required: true }, options))));
}

const earlierResults = (c) =>
  card("Earlier results",
    muted(`Experiments made elsewhere, for the optimizer to learn from. The columns: ${[...c.inputs, ...c.outputs].map(({ key }) => key).join(", ")}.`),
    tableForm(c, ""));

function previewCard(c) {
  const { file, query, reply, again } = preview;
  const { reading, taken = [], kept = [], added = 0 } = reply;
  async function store(form) {
    const replace = new FormData(form).getAll("replace").join(",");
    try {
      const done = await post(c, file, { ...query, ...(replace && { replace }), ...(query.match && { preview: reply.preview }) });
      show(null, query.match ? filledText(done) : importedText(done, "Added"));
    } catch (error) {
      if (error.status !== 409) throw error;
      show({ file, query, reply: await post(c, file, { ...query, dry_run: true }), again: true });
    }
  }
  const something = taken.length + kept.length + added > 0;
  return h("section.card", { key: "preview" },
    h(".heading", h("h2", file.name, reading.sheet && `, sheet “${reading.sheet}”`), button(something ? "Cancel" : "Close", () => show(null))),
    muted(something ? "Nothing is stored yet. Check that it was read as you meant." : "This table has nothing new."),
    again && h("p.need", { role: "alert" }, "The runs have changed since the last preview, so nothing was entered. This is how the table reads now."),
    reply.repeats && h("p.need", `This table repeats ${reply.repeats}.`),
    readingView(reading),
    form(".stack", { key: reply.preview }, store,
      !query.match && h("p", importedText(reply, "To add:")),
      taken.length > 0 && [h("h3", `To enter: ${plural(taken.length, "run")}`), pairings(c, query.match, taken, false)],
      kept.length > 0 && [
        h(".heading", h("h3", `Not entered unless you tick it: ${plural(kept.length, "run")}`),
          kept.filter(({ why }) => !why).length > 1 && h("button", { type: "button", onclick: tickUndecided }, "Tick all without a note")),
        pairings(c, query.match, kept, true)],
      reply.unchanged > 0 && muted(`${plural(reply.unchanged, "row")} already known.`),
      something && h("div", h("button.primary", query.match ? "Enter results" : "Import"))));
}

function tickUndecided({ currentTarget: { form } }) {
  for (const box of form.querySelectorAll("[name=replace]:not(.decided)")) box.checked = true;
}

const readingView = ({ columns = [], unused_columns: unused, unused_sheets: sheets, respelled = [], passed_over: passed = [], remarks = [] }) => [
  table("Columns", ["Read as", "Column", "Heading", "Unit"],
    columns.map(({ key, column, heading, unit }) => h("tr", h("td", key), h("td", column || "plate grid"), h("td.prose", heading), h("td", unit)))),
  h("ul.remarks",
    unused && h("li", `Columns not used: ${unused.join(", ")}`),
    sheets && h("li", `Sheets not used: ${sheets.join(", ")}`),
    respelled.map(({ key, from, to }) => h("li", `${key}: “${from}” is read as ${to}`)),
    passed.map(({ text, where }) => h("li", h("strong", `Passed over, ${where}: `), text)),
    remarks.map(({ text, where }) => h("li", h("strong", `In ${where}: `), text))),
];

const listed = (values = {}) => Object.entries(values).map(([key, value]) => `${key} = ${number(value, 12)}`).join(", ");

const pairings = (c, key, rows, kept) => [
  table(kept ? "Not entered" : "To enter", [kept && "Replace", "Run", "The table has"].filter(Boolean),
    rows.slice(0, mostRows).map(({ row, label, run, values, run_values, why }) =>
      h("tr", { key: run },
        kept && h("td", h("input", { type: "checkbox", name: "replace", value: run, class: why && "decided", "aria-label": `Replace run ${run}` })),
        h("td", h("a", { href: runLink(c.name, run), target: "_blank" }, run)),
        // One cell, so that a phone shows what a tick would replace.
        h("td.prose", `${listed(values)} `, muted(`Row ${row}, ${key} ${label}`),
          run_values && h("div", h("strong", "The run has "), listed(run_values)), why && h("div", h("strong", `The run ${why}`)))))),
  rows.length > mostRows && muted(`And ${rows.length - mostRows} more.`),
];

const summary = (...parts) => parts.filter(Boolean).join("; ") + ".";

const filledText = ({ entered, kept, unchanged, waiting }) =>
  summary(`Entered for ${plural(entered.length, "run")}`, kept.length > 0 && `${plural(kept.length, "run")} not replaced`,
    unchanged > 0 && `${plural(unchanged, "row")} already known`, `${plural(waiting, "run")} still waiting`);

const importedText = ({ added, already_known, without_outputs, outside_domain }, verb) =>
  summary(`${verb} ${plural(added, "result")}`, outside_domain > 0 && `${outside_domain} of them not in the search space`,
    already_known > 0 && `${already_known} already known`, without_outputs > 0 && `${without_outputs} without outputs passed over`);
