// What agents and workflows wrote, always as plain text.

import { button, h } from "./dom.js";

/** @import { Content, Part } from "./types.js" */
/** @import { Child } from "./dom.js" */

/**
 * Text as it is, and anything else as JSON. What is long is shown on request.
 * @param {unknown} value
 */
export function block(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  const shown = h("pre", typeof value === "string" ? "block" : "block json", text.slice(0, LONG));
  if (text.length > LONG) {
    const all = () => shown.replaceChildren(text);
    shown.append("…\n", button(`Show all ${text.length.toLocaleString()} characters`, all));
  }
  return shown;
}

/**
 * A message or an artifact. A2A-T keeps its prompt in the metadata, under the extension's URI.
 * @param {Content} content
 * @param {string} key
 */
export function content({ parts = [], metadata = {} }, key) {
  const entries = Object.entries(metadata);
  const prompts = entries.flatMap(([name, value]) =>
    name.includes("://") && typeof value === "string" ? [value] : [],
  );
  const isPrompt = (/** @type {Part} */ part) => prompts.some((prompt) => prompt === part.text);
  return h(
    "div",
    "content",
    joinTexts(parts.filter((part) => !isPrompt(part))).map((part) => block(payloadOf(part))),
    prompts.map(block),
    entries.length > prompts.length && folded("Metadata", key, () => block(metadata)),
  );
}

/**
 * A section that is built when it is first opened.
 * @param {Child | Child[]} summary
 * @param {string} key
 * @param {() => Node} build
 */
export function folded(summary, key, build) {
  const details = h("details", {}, h("summary", { "data-key": key }, summary));
  details.addEventListener("toggle", () => details.append(build()), { once: true });
  return details;
}

/** @param {[string, Child][]} pairs Those without a value are left out. */
export function facts(pairs) {
  const rows = pairs.filter(([, value]) => value);
  return h(
    "dl",
    "facts",
    rows.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/**
 * A streamed artifact has a part for each chunk.
 * @param {Part[]} parts
 */
function joinTexts(parts) {
  /** @type {Part[]} */
  const joined = [];
  for (const part of parts) {
    const last = joined.at(-1);
    if (last?.text !== undefined && part.text !== undefined) last.text += part.text;
    else joined.push({ ...part });
  }
  return joined;
}

/** @param {Part} part */
function payloadOf({ text, data, url, raw, filename, mediaType }) {
  if (text !== undefined) return text;
  if (data !== undefined) return data;
  const bytes = Math.floor(((raw ?? "").replace(/=+$/, "").length * 3) / 4);
  const about = [filename, mediaType, url ?? `${bytes.toLocaleString()} bytes`];
  return `File: ${about.filter(Boolean).join(" · ")}`;
}

const LONG = 4000;
