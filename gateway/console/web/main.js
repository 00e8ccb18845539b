/* Shows the sign-in form or, for a token that the gateway takes, the console. */
import { apiEvents, get, messageOf, token } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { state } from "./lib/state.js";
import { currentTheme, setTheme } from "./lib/theme.js";
import { closeDialogs } from "./parts/dialog.js";
import { loadingState } from "./parts/widgets.js";
import { shell } from "./shell/shell.js";
import { signInForm } from "./shell/sign-in.js";

const root = document.body.appendChild(h("div", {}, loadingState()));
let signedIn = new AbortController();

async function signIn() {
  state.user = await get("me");
  signedIn = new AbortController();
  fill(root, await shell(signedIn.signal, signOut));
}

/** @param {string} [why] */
function showSignIn(why) {
  signedIn.abort();
  state.user = state.status = undefined;
  closeDialogs();
  document.title = "Sign in · Lockgate";
  fill(root, signInForm(signIn, why)).querySelector("input")?.focus();
}

/** @param {string} [why] */
function signOut(why) {
  token.forget();
  showSignIn(why);
}

// A token is tried no further, since the gateway counts failures.
apiEvents.addEventListener("unauthorized", () => {
  if (state.user) signOut("Your token is no longer valid.");
  token.forget();
});

setTheme(currentTheme());
if (token.get()) signIn().catch((error) => showSignIn(messageOf(error)));
else showSignIn();
