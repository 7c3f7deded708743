// Calls the API with the visitor's credential, which lasts as long as the browser's tab.

/** @import { Progress, RunEvent, Scheme } from "./types.js" */

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{ message: string, schemes?: Scheme[] }} body
   */
  constructor(status, { message, schemes = [] }) {
    super(message);
    this.status = status;
    this.schemes = schemes;
  }
}

export const credential = {
  /** @returns {Record<string, string>} */
  headers: () => JSON.parse(sessionStorage.getItem("credential") ?? "{}"),
  set: (/** @type {Record<string, string>} */ headers) =>
    sessionStorage.setItem("credential", JSON.stringify(headers)),
  clear: () => sessionStorage.removeItem("credential"),
  isSet: () => sessionStorage.getItem("credential") !== null,
  /** Dispatches `refused` when the API no longer takes it. */
  events: new EventTarget(),
};

/** @param {string} id */
export const runPath = (id) => `runs/${encodeURIComponent(id)}`;

/**
 * @template Reply
 * @param {string} path
 * @param {AbortSignal} signal
 * @returns {Promise<Reply>}
 */
export async function get(path, signal) {
  return parse(await (await call(path, { signal })).text());
}

/**
 * @param {string} path
 * @param {object} body
 */
export function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return call(path, { method: "POST", body: JSON.stringify(body) }, headers);
}

/**
 * Calls `refresh` now and again, while the tab is visible and until `signal` aborts.
 * @param {AbortSignal} signal
 * @param {() => Promise<unknown>} refresh
 */
export async function poll(signal, refresh) {
  while (await visible(signal)) {
    await refresh();
    await pause(POLL_MS);
  }
}

/**
 * Follows a run from its first event until `signal` aborts, resuming after every break. A hidden
 * tab lets go of its stream, since a browser has only six connections for a host.
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {{
 *   event: (seq: number, event: RunEvent) => void,
 *   progress: (progress: Progress) => void,
 *   broken: (error: unknown) => void,
 * }} on
 */
export async function follow(id, signal, on) {
  let seq = 0;
  while (await visible(signal)) {
    const hidden = new AbortController();
    const either = AbortSignal.any([signal, hidden.signal]);
    document.addEventListener("visibilitychange", () => hidden.abort(), { signal: either });
    try {
      const path = `${runPath(id)}/events?progress=true`;
      const response = await call(path, { signal: either }, { "Last-Event-ID": String(seq) });
      for await (const { event, id, data } of frames(response)) {
        if (event === "progress") on.progress(parse(data ?? ""));
        else if (id) {
          seq = Number(id);
          on.event(seq, parse(data ?? ""));
        }
      }
      throw new Error("The server closed the connection.");
    } catch (error) {
      if (either.aborted) continue;
      on.broken(error);
      if (error instanceof Refusal && error.status < 500) return;
      await pause(RECONNECT_MS);
    } finally {
      hidden.abort();
    }
  }
}

/**
 * The fields of each event, as our server writes them. `EventSource` cannot send a credential.
 * @param {Response} response
 */
async function* frames(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  /** @type {Record<string, string>} */
  let fields = {};
  let unfinished = "";
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      const colon = line.indexOf(": ");
      if (colon > 0) fields[line.slice(0, colon)] = line.slice(colon + 2);
      if (line) continue;
      yield fields;
      fields = {};
    }
  }
}

/**
 * @param {string} path
 * @param {RequestInit} request
 * @param {Record<string, string>} more
 */
async function call(path, request, more = {}) {
  const headers = { ...credential.headers(), ...more };
  const response = await fetch(`api/${path}`, { ...request, headers }).catch((cause) => {
    throw new Error("The server cannot be reached.", { cause });
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({ message: `HTTP ${response.status}` }));
  if (response.status === 401 && path !== "info") {
    credential.events.dispatchEvent(new Event("refused"));
  }
  throw new Refusal(response.status, body);
}

/**
 * Keeps the spelling of the numbers that JavaScript would change, such as a 64-bit id.
 * @param {string} text
 */
function parse(text) {
  const { rawJSON } = /** @type {{ rawJSON?: (text: string) => unknown }} */ (JSON);
  /** @type {(key: string, value: unknown, context?: { source?: string }) => unknown} */
  const keepSpelling = (_, value, { source } = {}) =>
    typeof value === "number" && rawJSON && source && source !== String(value)
      ? rawJSON(source)
      : value;
  return JSON.parse(text, keepSpelling);
}

/**
 * Waits until the tab is visible, and tells whether there is still work to do.
 * @param {AbortSignal} signal
 */
async function visible(signal) {
  while (document.hidden && !signal.aborted) {
    await new Promise((wake) =>
      document.addEventListener("visibilitychange", wake, { once: true }),
    );
  }
  return !signal.aborted;
}

/** @param {number} ms */
const pause = (ms) => new Promise((wake) => setTimeout(wake, ms));

const POLL_MS = 2000;
const RECONNECT_MS = 1000;
