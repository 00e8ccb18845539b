import { Problem, token } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { field, form, formError, input, submit } from "../parts/form.js";
import { code, notice } from "../parts/widgets.js";

export const brand = () =>
  h("span", "brand", h("img", { src: "icon.svg", alt: "", width: 24, height: 24 }), "Lockgate");

/** @param {() => Promise<void>} signIn @param {string} [why] the last sign-in has ended */
export function signInForm(signIn, why) {
  const secret = input("", undefined, { type: "password", autocomplete: "current-password" });

  async function tryToken() {
    const typed = secret.value.trim();
    if (!/^[!-~]+$/.test(typed))
      throw new Problem(typed ? "A token has no spaces or accents." : "Enter a token.", "token");
    token.set(typed);
    await signIn().catch((error) => {
      token.forget();
      throw error.status === 401 ? new Problem("No user has this token.", "token") : error;
    });
  }

  return h("main", "sign-in", form("card stack", tryToken,
    brand(),
    h("h1", {}, "Sign in"),
    why && notice("warn", why),
    h("input", { autocomplete: "username", value: "lockgate", hidden: true }),
    field("Token", "token", secret, ["From ", code("lockgate user add"), ", or ",
      code("admin.token"), " in the state folder. It is kept until you close this tab."]),
    formError(),
    submit("Sign in")));
}
