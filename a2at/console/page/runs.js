// The list of runs, and the form that starts one.

import { get, poll, post } from "./api.js";
import { emptyState, h, Notice, refill } from "./dom.js";
import { badge, counted, spanOf, wordFor } from "./states.js";
import { elapsed, moment } from "./time.js";

/** @import { Info, RunSummary, View } from "./types.js" */

/** @param {string} id */
export const runLink = (id) => `#/run?${new URLSearchParams({ id })}`;

/** @type {View} */
export function runsView({ info, query, signal }) {
  const [notice, list] = [new Notice(), h("div")];
  const search = h("input", { type: "search", placeholder: "Intent, id or caller" });
  /** @type {RunSummary[]} */
  let runs = [];
  let shown = "";

  const draw = () => {
    const words = search.value.trim().toLowerCase();
    const matching = runs.filter(({ id, intent, caller }) =>
      [id, intent, caller].some((text) => text?.toLowerCase().includes(words)),
    );
    const last = runs.length === PAGE ? runs.at(-1) : undefined;
    const hint = query.size || words ? "No run matches the filters." : "No run has started yet.";
    refill(
      list,
      matching.length ? table(matching, info, query) : emptyState("No runs", hint),
      h(
        "p",
        "pages",
        query.has("before") && link("← Newest", query, {}),
        last && link("Older →", query, { before: last.id }),
      ),
    );
  };
  const refresh = async () => {
    runs = await get(`runs?${query}&limit=${PAGE}`, signal);
    if (shown === JSON.stringify(runs)) return;
    shown = JSON.stringify(runs);
    draw();
  };
  search.addEventListener("input", draw);
  poll(signal, () => notice.attempt(refresh));

  return h(
    "div",
    "page",
    h("h1", {}, "Runs"),
    info.workflow && startForm(info.workflow),
    h("div", "toolbar", filters(query), h("label", "inline", "Find on this page", search)),
    notice.element,
    list,
  );
}

/** @param {NonNullable<Info["workflow"]>} workflow */
function startForm(workflow) {
  const notice = new Notice();
  const intent = h("input", { "aria-label": "Intent", placeholder: "What is this run for?" });
  const start = h("button", "button primary", "Start run");
  const form = h(
    "form",
    "card start",
    h("h2", {}, workflow.name),
    h("p", "muted", workflow.description),
    h("div", "row", intent, start),
    notice.element,
  );
  intent.required = true;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    start.disabled = true;
    await notice.attempt(async () => {
      const started = await post("runs", { intent: intent.value });
      location.hash = runLink((await started.json()).id);
    });
    start.disabled = false;
  });
  return form;
}

/** @param {URLSearchParams} query */
function filters(query) {
  const choices = STATUSES.map((status) => {
    // A run can ask on one branch while it goes on with another.
    const filter =
      status === "parked"
        ? { status: null, withQuestions: "true" }
        : { status, withQuestions: null };
    const choice = link(status ? wordFor(status) : "All", query, filter);
    const isSet = Object.entries(filter).every(([name, value]) => query.get(name) === value);
    choice.ariaCurrent = isSet ? "true" : null;
    return choice;
  });
  const workflow = query.get("workflow");
  return h(
    "div",
    "row",
    h("nav", { class: "segments", "aria-label": "Status" }, choices),
    workflow !== null && link(`Only ${workflow} ×`, query, { workflow: null }),
  );
}

/**
 * A link to the first page of this list, with other filters.
 * @param {string} text
 * @param {URLSearchParams} query
 * @param {Record<string, string | null>} changes
 */
function link(text, query, changes) {
  const changed = new URLSearchParams(query);
  for (const [name, value] of Object.entries({ before: null, ...changes })) {
    if (value === null) changed.delete(name);
    else changed.set(name, value);
  }
  return h("a", { href: `#/?${changed}` }, text);
}

/**
 * @param {RunSummary[]} runs
 * @param {Info} info
 * @param {URLSearchParams} query
 */
function table(runs, { allCallers }, query) {
  const columns = ["Status", "Run", "Workflow", allCallers && "Caller", "Started", "Duration"];
  const row = (/** @type {RunSummary} */ run) => {
    const workflow = link(run.workflow, query, { workflow: run.workflow });
    workflow.title = `Show only runs of ${run.workflow}`;
    const asks = run.status !== "parked" && run.openQuestions > 0;
    return h(
      "tr",
      {},
      h(
        "td",
        {},
        badge(run.status),
        asks && h("small", {}, counted(run.openQuestions, "question")),
      ),
      h(
        "td",
        "subject",
        h("a", { href: runLink(run.id), "data-key": run.id }, run.intent || "No intent"),
        h("small", "mono", run.id),
      ),
      h("td", "workflow", workflow),
      allCallers && h("td", {}, run.caller),
      h("td", {}, moment(run.startedAt)),
      h("td", {}, elapsed(spanOf(run))),
    );
  };
  const headings = columns.map((name) => name && h("th", { scope: "col" }, name));
  const [head, body] = [h("thead", {}, h("tr", {}, headings)), h("tbody", {}, runs.map(row))];
  return h("div", "card flush", h("table", "runs", head, body));
}

const PAGE = 100;
/** @type {(RunSummary["status"] | null)[]} */
const STATUSES = [null, "running", "parked", "interrupted", "failed", "succeeded", "cancelled"];
