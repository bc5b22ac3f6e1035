// In a rule, each code belongs to a concept, which counts for the rule or excludes from it.

import { withoutKeys } from "../parts/code-names.js";

export function roleColumn(rows) {
  return rows.some(({ role }) => role) ? [["Part of the rule", ({ role }) => withoutKeys(role ?? "")]] : [];
}
