/* The navigation. On a phone it folds into a bar. */
import { fill, h, set } from "../lib/dom.js";
import { count, words } from "../lib/format.js";
import { linkTo } from "../lib/route.js";
import { state } from "../lib/state.js";
import { THEMES, currentTheme, setTheme } from "../lib/theme.js";
import { icon } from "../parts/icons.js";
import { iconButton, segments } from "../parts/widgets.js";
import { showShortcuts } from "./help.js";
import { brand } from "./sign-in.js";

/** @import {Page} from "./pages.js" */

/** @param {() => void} signOut */
function footer(signOut) {
  const themes = segments("Theme",
    THEMES.map((name) => [name, [icon(name), h("span", "unseen", words(name))]]),
    currentTheme(), setTheme);
  return h("footer", {},
    h("div", {}, themes, iconButton("keyboard", "Keyboard shortcuts", showShortcuts)),
    h("div", "account",
      h("div", {}, h("p", "strong cut", state.user?.name), h("p", "hint", state.user?.role)),
      iconButton("leave", "Sign out", () => signOut())));
}

/** @param {Page[]} pages @param {() => void} signOut */
export function side(pages, signOut) {
  const counts = [h("span", "count"), h("span", "count")];
  const links = pages.map(({ name, title }) =>
    h("a", { href: linkTo(name), onclick: () => unfold(false) }, icon(name), title,
      name === "approvals" && counts[0]));
  const menu = iconButton("menu", "Menu", () => unfold(!element.classList.contains("open")));
  const element = h("aside", "side",
    h("div", "side-top", brand(),
      h("a", { class: "button quiet", href: linkTo("approvals") }, "Approvals", counts[1]), menu),
    h("div", "side-menu",
      h("nav", { "aria-label": "Pages" },
        pages.map(({ heading }, i) => [heading && h("p", {}, heading), links[i]])),
      footer(signOut)));

  /** @param {boolean} isOpen */
  function unfold(isOpen) {
    element.classList.toggle("open", isOpen);
    set(menu, { "aria-expanded": String(isOpen) });
  }

  return {
    element,
    showCurrent(/** @type {Page | undefined} */ page) {
      links.forEach((link, i) => set(link, { "aria-current": pages[i] === page && "page" }));
      unfold(false);
    },
    showPending(/** @type {number} */ pending) {
      for (const each of counts) fill(each, pending > 0 && count(pending));
    },
  };
}
