// When each task ran, as bars on one axis.

import { emptyState, h, refill } from "./dom.js";
import { icon, spanOf, toneOf, wordFor } from "./states.js";
import { duration, elapsed } from "./time.js";

/** @import { RunSummary, Step } from "./types.js" */

export class Timeline {
  element = h("div", "timeline");
  /** @type {{ run: RunSummary, steps: Step[] } | undefined} */
  #latest;
  #isStale = false;
  #selected = "";
  #choose;
  /** The length of the axis, in milliseconds. */
  #length = 1;

  /** @param {(step: string) => void} choose */
  constructor(choose) {
    this.#choose = choose;
  }

  /**
   * @param {RunSummary} run
   * @param {Step[]} steps
   */
  update(run, steps) {
    this.#latest = { run, steps };
    this.#isStale = true;
    this.draw();
  }

  /** @param {string} name */
  select(name) {
    this.#selected = name;
    this.#mark()?.scrollIntoView({ block: "nearest" });
  }

  draw() {
    if (this.element.hidden || !this.#latest) return;
    const { run, steps } = this.#latest;
    const { startedAt, endedAt } = spanOf(run);
    const origin = Date.parse(startedAt);
    this.#length = Math.max(1, (endedAt ? Date.parse(endedAt) : Date.now()) - origin);
    // The bars take their places from this, so that time can pass without their being rebuilt.
    this.element.style.setProperty("--length", String(this.#length));
    if (this.#isStale) this.#build(steps, origin);
    this.element.querySelectorAll(".axis .track span").forEach((tick, quarter) => {
      tick.textContent = quarter ? duration((this.#length * quarter) / 4) : "0";
    });
  }

  /**
   * @param {Step[]} steps
   * @param {number} origin
   */
  #build(steps, origin) {
    this.#isStale = false;
    const isFirst = !this.element.firstChild;
    const offset = (/** @type {string} */ time) => Date.parse(time) - origin;
    const spans = steps.flatMap((step) =>
      step.tasks.flatMap((task, position) =>
        task.startedAt ? [{ step, task, position, from: offset(task.startedAt) }] : [],
      ),
    );
    spans.sort((a, b) => a.from - b.from);
    const rows = spans.slice(-MAX_ROWS).map(({ step, task, position, from }) => {
      const state = task.status === "running" && step.state === "waiting" ? "waiting" : task.status;
      const bar = h("span", `bar ${toneOf(state)}`);
      bar.style.setProperty("--from", String(from));
      bar.style.setProperty("--to", task.endedAt ? String(offset(task.endedAt)) : "var(--length)");
      const attributes = {
        type: "button",
        class: "lane",
        title: `${task.description}\n${wordFor(state)}`,
        "data-key": `${position} ${step.name}`,
        "data-step": step.name,
        click: () => this.#choose(step.name),
      };
      const who = h(
        "span",
        "who",
        icon(state),
        h("strong", {}, step.name),
        h("small", {}, task.agent),
      );
      return h("button", attributes, who, h("span", "track", bar), elapsed(task));
    });
    const ticks = [0, 1, 2, 3].map(() => h("span"));
    const shown = spans.length > MAX_ROWS ? `The latest ${MAX_ROWS} tasks` : "Task";
    const axis = h("div", "axis", h("span", {}, shown), h("span", "track", ticks), h("span"));
    const none = emptyState("No task has started", "Each gets a bar here when it does.");
    refill(this.element, rows.length ? [axis, ...rows] : none);
    const selected = this.#mark();
    if (isFirst) selected?.scrollIntoView({ block: "nearest" });
  }

  /** Marks the rows of the selected step, and returns the first. */
  #mark() {
    const rows = [...this.element.querySelectorAll("button")];
    for (const row of rows) row.ariaCurrent = row.dataset.step === this.#selected ? "true" : null;
    return rows.find((row) => row.ariaCurrent);
  }
}

const MAX_ROWS = 2000;
