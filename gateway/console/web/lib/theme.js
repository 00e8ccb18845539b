/* Light or dark: the system's setting, unless the user has chosen. */

export const THEMES = /** @type {const} */ (["system", "light", "dark"]);

export const currentTheme = () => localStorage.getItem("theme") ?? "system";

/** @param {string} theme */
export function setTheme(theme) {
  localStorage.setItem("theme", theme);
  document.documentElement.dataset.theme = theme;
}
