import { fill, h } from "../dom.js";
import { action, brand, explain, note } from "../parts.js";
import { obstacle, signInWithPasskey } from "../passkey.js";

/**
 * @param {string | undefined} problem
 * @param {(session: import("../api.js").Session) => void} enter
 */
export function signInPage(problem, enter) {
  const alert = h("div", { role: "alert", hidden: !problem }, problem && note("warn", problem));
  const usePasskey = () => signInWithPasskey().then(enter, (error) => {
    alert.hidden = false;
    fill(alert, note("bad", explain(error)));
  });

  return h("main", "entrance", h("div", "card stack",
    brand(location.host),
    h("h1", {}, "Sign in"),
    alert,
    obstacle() ? note("plain", obstacle()) : action("Sign in with a passkey", { class: "primary" }, usePasskey),
    h("div", "stack tight",
      h("p", "faint", "For a one-time link, run this where gatelatch runs:"),
      h("pre", "command", "gatelatch console"))));
}
