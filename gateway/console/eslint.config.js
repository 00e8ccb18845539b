// For all the project's JavaScript. Paths start at the top of the tree, where scripts/lint runs.
import js from "@eslint/js";
import globals from "globals";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];
const unchecked = ["textContent", "innerText", "insertAdjacentText"];
const forbid = (properties, message) => properties.map((property) => ({ property, message }));

export default [
  js.configs.recommended,
  {
    rules: {
      "eqeqeq": ["error", "smart"],
      "no-eval": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    files: ["gateway/console/web/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      "max-len": ["error", { code: 100 }],
      "no-console": "error",
      "no-restricted-properties": [
        "error",
        ...forbid(markup, "Make elements with h()."),
        ...forbid(unchecked, "Use h() or fill(), which show what text hides."),
      ],
    },
  },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
  // These also hold functions that run in the page.
  { files: ["tests/clients/console/**"], languageOptions: { globals: globals.browser } },
];
