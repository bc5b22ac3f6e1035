// Every script is linted, except those of release 0.1.0. Paths start at the repository's root.

import { fileURLToPath } from "node:url";

import js from "@eslint/js";
import { includeIgnoreFile } from "eslint/config";
import globals from "globals";

const RELEASED = [
  "curate/{dialogs,family,proposal,rule}.js",
  "elicit/{model,round}.js",
  "library/{actions,changes,definition,diagnostics,links,model-card,on-cohort}.js",
  "main.js",
  "pages/{account,admin,curate,docs,elicit,entry,library,missing,queue,review,runs}.js",
  "pages/start.js",
  "parts/{api,attrition,charts,code-names,dom,finder,format,forms,hand-in,keys}.js",
  "parts/{seeds,session-page,session,widgets}.js",
  "public/sign-in.js",
].map((files) => `services/phenotype_services/web/static/${files}`);

export default [
  includeIgnoreFile(fileURLToPath(new URL("../.gitignore", import.meta.url))),
  { ignores: [...RELEASED, "phenotype_lib/publishing/static/site.js"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ["error", "smart"],
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Users' text must stay text. Make elements with h().",
        })),
      ],
    },
  },
  { ignores: ["tests/**"], languageOptions: { globals: globals.browser } },
  { files: ["tests/**/*.{js,mjs}"], languageOptions: { globals: globals.node } },
];
