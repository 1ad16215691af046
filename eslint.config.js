import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error" } },
  { files: ["console/**"], languageOptions: { globals: globals.browser } },
  // Parts of these run in the page.
  { files: ["tests/console/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
