import js from "@eslint/js";
import globals from "globals";

// The first release's scripts are not linted.
const unlinted = "add api app bench campaigns dom format needs optimizer overview params run runs start widgets".split(" ");

export default [
  { ignores: unlinted.map((name) => `internal/web/assets/${name}.js`) },
  js.configs.recommended,
  { files: ["internal/web/**"], languageOptions: { globals: globals.browser } },
];
