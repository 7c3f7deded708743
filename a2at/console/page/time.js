// Times and durations in words.

import { h } from "./dom.js";

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.floor(ms / 1000);
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (seconds < 60) return `${(Math.floor(ms / 100) / 10).toFixed(1)} s`;
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (hours < 1) return `${minutes} min ${seconds % 60} s`;
  if (hours < 24) return `${hours} h ${minutes % 60} min`;
  return `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/**
 * How long something took, or has taken so far.
 * @param {{ startedAt: string | null, endedAt: string | null }} span
 */
export function elapsed({ startedAt, endedAt }) {
  if (!startedAt) return null;
  const since = Date.parse(startedAt);
  const text = duration((endedAt ? Date.parse(endedAt) : Date.now()) - since);
  return h("span", { class: "elapsed", "data-since": !endedAt && since }, text);
}

/** Moves on every duration that is still running. */
export function tick() {
  for (const clock of document.querySelectorAll("[data-since]")) {
    clock.textContent = duration(Date.now() - Number(clock.getAttribute("data-since")));
  }
}

/** @param {string} timestamp */
export function moment(timestamp) {
  return h("time", { datetime: timestamp, title: timestamp }, DATE.format(new Date(timestamp)));
}

/** @param {number} ms Since the epoch. */
export const timeOfDay = (ms) => TIME.format(ms);

/** @type {Intl.DateTimeFormatOptions} */
const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const DATE = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", ...CLOCK });
const TIME = new Intl.DateTimeFormat(undefined, { ...CLOCK, fractionalSecondDigits: 3 });
