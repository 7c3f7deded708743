// Asks for the token or key that the API wants.

import { credential } from "./api.js";
import { emptyState, h, Notice } from "./dom.js";

/** @import { Refusal } from "./api.js" */
/** @import { Scheme } from "./types.js" */

/**
 * @param {Refusal} refusal
 * @param {() => void} retry
 */
export function signInForm(refusal, retry) {
  const ways = refusal.schemes.flatMap(wayOf);
  const distinct = [...new Map(ways.map((way) => [way.header, way])).values()];
  if (distinct.length === 0) return emptyState("You are not let in", refusal.message);

  const notice = new Notice();
  if (credential.isSet()) notice.show(`That was not accepted: ${refusal.message}`);
  credential.clear();
  const options = distinct.map(({ name }) => h("option", {}, name));
  const kind = h("select", {}, options);
  const secret = h("input", { type: "password", required: true, autocomplete: "off" });
  const form = h(
    "form",
    "card sign-in",
    h("h1", {}, "Sign in"),
    h("p", "muted", "Use the credential that you call this service with. Only this tab keeps it."),
    distinct.length > 1 && h("label", "field", "Kind", kind),
    h("label", "field", distinct.length > 1 ? "Credential" : distinct[0]?.name, secret),
    notice.element,
    h("button", "button primary", "Sign in"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const [way, value] = [distinct[kind.selectedIndex], secret.value.trim()];
    if (!/^[ -~]+$/.test(value)) return notice.show("A credential has only ASCII characters.");
    if (way) credential.set({ [way.header]: way.prefix + value });
    retry();
  });
  return form;
}

/** @param {Scheme} scheme */
function wayOf({ apiKeySecurityScheme: key, httpAuthSecurityScheme: http }) {
  if (http?.scheme.toLowerCase() === "bearer") {
    return [{ name: "Token", header: "Authorization", prefix: "Bearer " }];
  }
  return key?.location === "header" ? [{ name: "API key", header: key.name, prefix: "" }] : [];
}
