/** Whether an entry of this kind holds or not for each patient, and so can be a model's input. */
export const isPhenotype = (kind) => kind === "concept" || kind === "rule";
