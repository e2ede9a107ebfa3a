import js from "@eslint/js";
import globals from "globals";

const browser = ["console/**"];

export default [
  { ignores: ["build*/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { ignores: browser, languageOptions: { globals: globals.node } },
  { files: browser.map((folder) => `${folder}/*.js`), languageOptions: { globals: globals.browser } },
];
