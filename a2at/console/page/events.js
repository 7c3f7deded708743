// A run's events, oldest first.

import { block, folded } from "./content.js";
import { button, h } from "./dom.js";
import { timeOfDay } from "./time.js";

/** @import { RunEvent } from "./types.js" */

export class EventLog {
  /** @type {{ seq: number, event: RunEvent }[]} */
  #events = [];
  #drawn = 0;
  #room = PAGE;
  #list = h("ol", { "aria-label": "Events" });
  #earlier = button("Show earlier events", () => this.#showEarlier());
  element = h("div", "events", this.#earlier, this.#list);

  /**
   * @param {number} seq
   * @param {RunEvent} event
   */
  add(seq, event) {
    this.#events.push({ seq, event });
  }

  draw() {
    if (this.element.hidden) return;
    const { scrollTop, clientHeight, scrollHeight } = this.element;
    const wasAtEnd = scrollTop + clientHeight >= scrollHeight - 8;
    const first = Math.max(this.#drawn, this.#events.length - this.#room);
    this.#list.append(...this.#events.slice(first).map(row));
    this.#drawn = this.#events.length;
    while (this.#list.childElementCount > this.#room) this.#list.firstElementChild?.remove();
    this.#earlier.hidden = this.#events.length <= this.#room;
    if (wasAtEnd) this.element.scrollTop = this.element.scrollHeight;
  }

  #showEarlier() {
    const end = this.#drawn - this.#list.childElementCount;
    this.#list.prepend(...this.#events.slice(Math.max(0, end - PAGE), end).map(row));
    this.#room += PAGE;
    this.#earlier.hidden = end <= PAGE;
  }
}

/** @param {{ seq: number, event: RunEvent }} entry */
function row({ seq, event: { type, timestamp, data } }) {
  const members = { ...Object(data.question), ...data };
  const words = TELLING.map((name) => members[name]).filter((it) => it && typeof it === "string");
  const summary = [
    h("span", "seq", String(seq)),
    // The number may have kept its spelling.
    h("span", "muted", timeOfDay(Number(JSON.stringify(timestamp)) * 1000)),
    h("span", type === "error" ? "type bad" : "type", type),
    h("span", "gist", words.join(" · ").slice(0, 200)),
  ];
  const details = folded(summary, String(seq), () => block(data));
  return h("li", {}, details);
}

const PAGE = 500;
/** The members that say what an event is about. */
const TELLING = [
  "workflow",
  "step",
  "next",
  "agent",
  "status",
  "prompt",
  "text",
  "reason",
  "error",
];
