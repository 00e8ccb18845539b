/* What all pages share while a user is signed in. */

/** @import {Role, Status, User} from "./types.js" */

/** Each may do all that those before it may. @type {Role[]} */
export const ROLES = ["member", "approver", "developer", "admin"];

export const state = {
  user: /** @type {User | undefined} */ (undefined),
  status: /** @type {Status | undefined} */ (undefined),
  /** Those that credentials are for, which are the ones worth imitating. */
  hosts: /** @type {string[]} */ ([]),
  /** How far the gateway's clock is ahead of the browser's. */
  skewMs: 0,
  refreshStatus: () => Promise.resolve(),
};

/** Only to leave out what would be refused: the gateway checks. @param {Role} role */
export const can = (role) => ROLES.indexOf(state.user?.role ?? "member") >= ROLES.indexOf(role);

/** Milliseconds from now, on the gateway's clock. @param {string} time */
export const timeUntil = (time) => Date.parse(time) - Date.now() - state.skewMs;
