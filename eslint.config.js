import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";

export default defineConfig(
  {
    files: ["**/*.js"],
    extends: [js.configs.recommended],
    languageOptions: { sourceType: "module", globals: globals.browser },
    rules: {
      // no-undef accepts these properties of `window`, although the scripts use the same names for local variables.
      "no-restricted-globals": ["error", "event", "length", "name", "origin", "parent", "status", "top"],
      curly: ["error", "multi-line"],
      "no-useless-rename": "error",
      "object-shorthand": "error",
    },
  },
  // Playwright evaluates this file as a classic script, because the page's Content-Security-Policy blocks importing it.
  { files: ["tests/layout_faults.js"], languageOptions: { sourceType: "script" } },
);
