// The frame around the views, and which view the address names.

import { agentsView } from "./agents.js";
import { credential, get, poll, Refusal } from "./api.js";
import { button, emptyState, fill, h } from "./dom.js";
import { inboxView } from "./inbox.js";
import { runView } from "./run.js";
import { runsView } from "./runs.js";
import { signInForm } from "./sign-in.js";
import { tick } from "./time.js";

/** @import { Info, RunSummary, View } from "./types.js" */

/** @type {Record<string, { title: string, tab: string, view: View }>} */
const PAGES = {
  "/": { title: "Runs", tab: "Runs", view: runsView },
  "/run": { title: "Run", tab: "Runs", view: runView },
  "/inbox": { title: "Inbox", tab: "Inbox", view: inboxView },
  "/agents": { title: "Agents", tab: "Agents", view: agentsView },
};

const waiting = h("span", "count");
const tabs = {
  Runs: h("a", { href: "#/" }, "Runs"),
  Inbox: h("a", { href: "#/inbox" }, "Inbox", waiting),
  Agents: h("a", { href: "#/agents" }, "Agents"),
};
const visitor = h("div", "visitor");
const main = h("main", { tabindex: -1 });
let current = new AbortController();

async function show() {
  current.abort();
  current = new AbortController();
  const { signal } = current;
  const [, path = "/", query] = location.hash.match(/^#([^?]+)\??(.*)/) ?? [];
  const page = PAGES[path];
  document.title = `${page?.title ?? "Not found"} · a2at`;
  for (const [name, tab] of Object.entries(tabs)) {
    tab.ariaCurrent = name === page?.tab ? "page" : null;
  }
  try {
    /** @type {Info} */
    const info = await get("info", signal);
    fill(visitor, info.caller, credential.isSet() && button("Sign out", signOut, QUIET));
    const view = page?.view({ info, query: new URLSearchParams(query), signal });
    fill(main, view ?? emptyState("There is no such page", "Choose one at the top."));
    main.focus();
    poll(signal, () => countQuestions(signal));
  } catch (error) {
    if (!signal.aborted) showRefusal(error);
  }
}

/** @param {unknown} error */
function showRefusal(error) {
  fill(visitor);
  fill(waiting);
  if (error instanceof Refusal && error.status === 401) {
    fill(main, signInForm(error, show));
    main.querySelector("input")?.focus();
  } else {
    fill(main, emptyState("The console cannot load", error instanceof Error ? error.message : ""));
  }
}

/** @param {AbortSignal} signal */
async function countQuestions(signal) {
  /** @type {Promise<RunSummary[]>} */
  const asking = get("runs?withQuestions=true&limit=1000", signal);
  // Each view says for itself when the server is gone.
  const runs = await asking.catch(() => null);
  const count = runs?.reduce((sum, run) => sum + run.openQuestions, 0);
  if (count !== undefined) waiting.textContent = count ? String(count) : "";
}

function signOut() {
  credential.clear();
  show();
}

function themePicker() {
  const options = ["System", "Light", "Dark"].map((name) =>
    h("option", { value: name.toLowerCase() }, `${name} theme`),
  );
  const picker = h("select", { class: "quiet", "aria-label": "Theme" }, options);
  picker.value = localStorage.getItem("theme") ?? "system";
  document.documentElement.dataset.theme = picker.value;
  picker.addEventListener("change", () => {
    document.documentElement.dataset.theme = picker.value;
    localStorage.setItem("theme", picker.value);
  });
  return picker;
}

const QUIET = { class: "button quiet" };

const brand = h("span", "brand", h("img", { src: "icon.svg", alt: "" }), "a2at");
const navigation = h("nav", { "aria-label": "Console" }, Object.values(tabs));
fill(document.body, h("header", "top", brand, navigation, visitor, themePicker()), main);
addEventListener("hashchange", show);
credential.events.addEventListener("refused", show);
setInterval(tick, 500);
show();
