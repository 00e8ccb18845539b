/* Who may use the console and the API. */
import { get, pathOf, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { ROLES, state } from "../lib/state.js";
import { ask, openDialog } from "../parts/dialog.js";
import { field, input, select } from "../parts/form.js";
import { loaded } from "../parts/loaded.js";
import { age } from "../parts/values.js";
import {
  badge, button, code, copyable, facts, muted, notice, pageHead, table, toast,
} from "../parts/widgets.js";

/** @import {Role, User} from "../lib/types.js" */

/** @type {Record<Role, string>} */
const POWERS = {
  member: "Reads everything but users",
  approver: "Also decides approvals, and quarantines",
  developer: "Also edits rules, and manages sessions",
  admin: "Also manages users and secrets",
};

/** @param {() => unknown} refresh */
function askToAdd(refresh) {
  const name = input("");
  const role = select(ROLES, "member");
  async function run() {
    const user = await send("POST", "users", { name: name.value.trim(), role: role.value });
    refresh();
    openDialog(`The token of ${user.name}`, h("div", "stack",
      notice("warn", "Copy it now. Only its hash is kept, so it cannot be shown again."),
      copyable(user.token, "Token")));
  }
  ask({ title: "Add a user", verb: "Add user", run },
    field("Name", "name", name, "Letters, digits and - _ . @"), field("Role", "role", role),
    facts(ROLES.map((each) => [words(each), POWERS[each]])));
}

/** @param {User} user @param {() => unknown} refresh */
function askToRemove({ name }, refresh) {
  async function run() {
    await send("DELETE", pathOf("users", name));
    toast(`${name} is removed.`);
    refresh();
  }
  ask({ title: `Remove ${name}?`, verb: "Remove", isGrave: true, run },
    h("p", {}, "The token stops working at once."),
    name === state.user?.name && notice("warn", "This is you: you will be signed out."));
}

/** @param {User[]} users @param {() => unknown} refresh */
function draw(users, refresh) {
  return table([
    { title: "User", look: "name", cell: ({ name }) =>
      h("div", "actions", h("b", {}, name), name === state.user?.name && badge("accent", "You")) },
    { title: "Role", look: "tight", cell: ({ role }) => words(role) },
    { title: "May", cell: ({ role }) => muted(POWERS[role]) },
    { title: "Added", look: "tight", cell: ({ created }) => age(created) },
    { title: "By", cell: (user) => user.from_file ? code("admin.token") : user.created_by },
    { title: "", look: "controls", cell: (user) =>
      button("Remove", () => askToRemove(user, refresh),
        { "look": "small wary", "data-key": user.name }) },
  ], users);
}

/** @param {import("../lib/route.js").Visit} visit */
export function usersPage({ signal }) {
  const view = loaded(signal, 10000, () => get("users"),
    /** @returns {HTMLElement} */ (users) => h("div", "card", draw(users, view.refresh)));
  return [
    pageHead("Users", "Each has one token and one role, here and in the API.",
      button("Add a user", () => askToAdd(view.refresh), { look: "primary", icon: "plus" })),
    view.element,
  ];
}
