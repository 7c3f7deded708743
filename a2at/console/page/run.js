// One run, live: its graph, timeline and events beside its questions and the chosen step.

import { follow, post, runPath } from "./api.js";
import { button, fill, h, Notice, reconcile, refill } from "./dom.js";
import { EventLog } from "./events.js";
import { Graph } from "./graph.js";
import { byKey, questionCard } from "./question.js";
import { badge, counted, spanOf, toneOf, wordFor } from "./states.js";
import { causeOf, stepDetails } from "./step.js";
import { elapsed, moment } from "./time.js";
import { Timeline } from "./timeline.js";

/** @import { Progress, RunSummary, Step, View } from "./types.js" */

/** @type {View} */
export const runView = ({ query, signal }) => new RunPage(query.get("id") ?? "", signal).element;

class RunPage {
  /** @type {Map<string, Step>} In the workflow's order. */
  #steps = new Map();
  /** @type {string | undefined} */
  #selected;
  /** Until the visitor chooses a step, the selection follows the work. */
  #isChosen = false;
  #headed = "";
  #header = h("header", "run-header");
  #standing = h("div", "standing");
  #failure = h("div", "failure");
  #connection = new Notice();
  #refusal = new Notice();
  #questions = h("div", "stack");
  #details = h("div", "details");
  #names = h("datalist", { id: "step-names" });
  #timeline = new Timeline((name) => this.#choose(name));
  #events = new EventLog();
  #graph;

  /**
   * @param {string} id
   * @param {AbortSignal} signal
   */
  constructor(id, signal) {
    this.#graph = new Graph(id, signal, (name) => this.#choose(name));
    const panels = { Graph: this.#graph, Timeline: this.#timeline, Events: this.#events };
    const bar = h("div", "toolbar", this.#tabs(panels), this.#standing, this.#finder());
    const views = Object.values(panels).map((panel) => panel.element);
    const body = h(
      "div",
      { class: "run-body", hidden: true },
      h("section", "card flush stage", bar, views),
      h("aside", { "aria-label": "Questions and details" }, this.#questions, this.#details),
    );
    const notices = [this.#connection.element, this.#refusal.element, this.#failure];
    this.element = h("div", "run", this.#header, notices, body);

    const clock = setInterval(() => this.#timeline.draw(), 1000);
    signal.addEventListener("abort", () => clearInterval(clock));
    follow(id, signal, {
      event: (seq, event) => this.#events.add(seq, event),
      progress: (progress) => {
        body.hidden = false;
        this.#update(progress);
      },
      broken: (error) => this.#connection.show(error),
    });
  }

  /** @param {Progress} progress */
  #update({ summary, error, steps, inquiries }) {
    this.#connection.show(null);
    if (this.#steps.size === 0) {
      const options = steps.map(({ name }) => h("option", { value: name }));
      fill(this.#names, options);
    }
    for (const step of steps) this.#steps.set(step.name, step);
    const all = [...this.#steps.values()];

    this.#drawHeader(summary);
    this.#drawStanding(all);
    this.#drawFailure(summary.status === "failed" ? error : null, all);
    reconcile(this.#questions, byKey(inquiries), (inquiry) => questionCard(inquiry));
    this.#graph.update(all, steps);
    this.#timeline.update(summary, all);
    this.#events.draw();

    const name = this.#isChosen ? this.#selected : mostPressing(all)?.name;
    const touches = (/** @type {Step} */ step) =>
      step.name === name || step.edges.some(({ next }) => next === name);
    if (name !== undefined && (name !== this.#selected || steps.some(touches))) this.#select(name);
  }

  /** @param {string} name */
  #choose(name) {
    this.#isChosen = true;
    this.#select(name);
  }

  /** @param {string} name */
  #select(name) {
    const step = this.#steps.get(name);
    if (!step) return;
    if (name !== this.#selected) {
      fill(this.#details);
      this.#graph.select(name);
      this.#timeline.select(name);
    }
    this.#selected = name;
    const details = stepDetails(step, this.#steps, (other) => this.#choose(other));
    refill(this.#details, details);
  }

  /** @param {RunSummary} run */
  #drawHeader(run) {
    if (this.#headed === run.status) return;
    this.#headed = run.status;
    document.title = `${wordFor(run.status)} · ${run.workflow} · a2at`;
    /** @type {(label: string, action: string, look: string, warning?: string) => HTMLElement} */
    const command = (label, action, look, warning) => {
      const send = () => post(`${runPath(run.id)}/${action}`);
      const click = () => (!warning || confirm(warning)) && this.#refusal.attempt(send);
      return button(label, click, { class: `button ${look}`, "data-key": action });
    };
    const cancelling = "Cancel this run and the tasks that its agents are working on?";
    refill(
      this.#header,
      h(
        "div",
        "about",
        h("div", "row", h("h1", {}, run.workflow || "Run"), badge(run.status)),
        run.intent && h("p", { class: "intent", title: run.intent }, run.intent),
        h("p", "meta", moment(run.startedAt), elapsed(spanOf(run)), h("span", "mono", run.id)),
      ),
      run.status === "interrupted" && command("Resume", "resume", "primary"),
      run.status === "failed" && command("Retry from the failed step", "retry", "primary"),
      !spanOf(run).endedAt && command("Cancel run", "cancel", "danger", cancelling),
    );
  }

  /** @param {Step[]} steps */
  #drawStanding(steps) {
    const count = (/** @type {Step["state"]} */ state) =>
      steps.filter((step) => step.state === state).length;
    const shares = METER.map((state) => {
      const title = `${wordFor(state)}: ${count(state)}`;
      const share = h("span", { class: toneOf(state), title });
      share.style.flexGrow = String(count(state));
      return share;
    });
    const words = `${count("succeeded")} of ${counted(steps.length, "step")} succeeded`;
    fill(this.#standing, h("span", "meter", shares), words);
  }

  /**
   * @param {string | null} error
   * @param {Step[]} steps
   */
  #drawFailure(error, steps) {
    const causes = steps.flatMap(({ name, state, tasks, edges }) => {
      const failed = tasks.filter((task) => state === "failed" && task.status === "failed");
      const reasons = [
        ...failed.map((task) => `${task.agent}: ${causeOf(task)}`),
        ...edges.filter((edge) => edge.state === "failed").map((edge) => edge.reason),
      ];
      const link = () => button(name, () => this.#choose(name), { class: "link" });
      return reasons.map((reason) => h("li", {}, link(), ` · ${reason}`));
    });
    fill(this.#failure, error !== null && [h("strong", {}, error), h("ul", {}, causes)]);
  }

  /** @param {Record<string, { element: HTMLElement, draw: () => void }>} panels */
  #tabs(panels) {
    const open = (/** @type {string} */ chosen) => {
      for (const [name, panel] of Object.entries(panels)) panel.element.hidden = name !== chosen;
      for (const tab of tabs) tab.ariaPressed = String(tab.textContent === chosen);
      panels[chosen]?.draw();
    };
    const tabs = Object.keys(panels).map((name) => button(name, () => open(name), { class: "" }));
    open("Graph");
    return h("div", { class: "segments", role: "group", "aria-label": "View" }, tabs);
  }

  #finder() {
    const label = "Find a step";
    const attributes = { type: "search", list: "step-names", placeholder: label };
    const input = h("input", { ...attributes, "aria-label": label });
    input.addEventListener("input", () => {
      const [words, names] = [input.value.toLowerCase(), [...this.#steps.keys()]];
      const found = this.#steps.has(input.value)
        ? input.value
        : names.find((name) => name.toLowerCase().includes(words));
      if (words && found !== undefined) this.#choose(found);
    });
    return h("div", "finder", input, this.#names);
  }
}

/** @param {Step[]} steps */
function mostPressing(steps) {
  const ended = steps.filter((step) => step.endedAt);
  const end = (/** @type {Step} */ step) => Date.parse(step.endedAt ?? "");
  const has = (/** @type {Step} */ step, /** @type {string} */ state) =>
    step.state === state || step.edges.some((edge) => edge.state === state);
  return (
    steps.find((step) => has(step, "waiting")) ??
    steps.find((step) => has(step, "failed")) ??
    steps.find((step) => has(step, "running")) ??
    ended.sort((a, b) => end(a) - end(b)).at(-1) ??
    steps[0]
  );
}

/** @type {Step["state"][]} */
const METER = ["succeeded", "failed", "running", "waiting", "cancelled", "dead", "pending"];
