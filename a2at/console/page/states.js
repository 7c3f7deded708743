// How each state is shown: a word, a colour and a shape, so that none rests on colour alone.

import { h, svg } from "./dom.js";

/** @import { RunSummary } from "./types.js" */
/** @typedef {keyof typeof STATES} State */

/** @param {State} state */
export const wordFor = (state) => STATES[state].word;

/** @param {State} state */
export const toneOf = (state) => STATES[state].tone;

/** @param {State} state */
export function icon(state) {
  const { tone, shape } = STATES[state];
  const attributes = { class: `icon ${tone}`, viewBox: "0 0 16 16", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: shape }));
}

/** @param {State} state */
export function badge(state) {
  return h("span", `badge ${toneOf(state)}`, icon(state), wordFor(state));
}

/** @param {RunSummary} run */
export function spanOf({ status, startedAt, updatedAt }) {
  const isFinished = ["succeeded", "failed", "cancelled"].includes(status);
  return { startedAt, endedAt: isFinished ? updatedAt : null };
}

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

const RING = "M8 3a5 5 0 1 0 0 10A5 5 0 0 0 8 3";
const ARC = "M8 3a5 5 0 1 0 5 5";
const CHECK = "M3.5 8.5l3 3 6-7";
const CROSS = "M4 4l8 8M12 4l-8 8";
const PAUSE = "M5.5 3.5v9M10.5 3.5v9";
const ALERT = "M8 3v6M8 12.5v.01";
const SQUARE = "M4 4h8v8H4z";
const DASH = "M4 8h8";

const STATES = {
  pending: { word: "Not started", tone: "idle", shape: RING },
  undecided: { word: "Undecided", tone: "idle", shape: RING },
  running: { word: "Running", tone: "busy", shape: ARC },
  waiting: { word: "Needs an answer", tone: "ask", shape: PAUSE },
  parked: { word: "Needs an answer", tone: "ask", shape: PAUSE },
  interrupted: { word: "Interrupted", tone: "ask", shape: ALERT },
  succeeded: { word: "Succeeded", tone: "good", shape: CHECK },
  success: { word: "Succeeded", tone: "good", shape: CHECK },
  allowed: { word: "Allowed", tone: "good", shape: CHECK },
  denied: { word: "Denied", tone: "off", shape: CROSS },
  failed: { word: "Failed", tone: "bad", shape: CROSS },
  cancelled: { word: "Cancelled", tone: "off", shape: SQUARE },
  dead: { word: "Not reached", tone: "off", shape: DASH },
  answers: { word: "Answers", tone: "good", shape: CHECK },
  refuses: { word: "Refuses our credentials", tone: "ask", shape: ALERT },
  faulty: { word: "Answers with an error", tone: "ask", shape: ALERT },
  unreachable: { word: "Does not answer", tone: "bad", shape: CROSS },
};
