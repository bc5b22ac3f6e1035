"""The rows of the paper's tables. Importing this loads nothing heavy."""

STRATEGIES = {
    "default": "Default",
    "pred-only": "Pred Only",
    "intuit-only": "Intuit Only",
    "top-pred": "Top-Pred",
    "top-intuit": "Top-Intuit",
    "oracle": "Oracle",
    "add-all": "Add All",
}
BASELINES = {
    "al-under-10": "A.L. < 10",
    "al-over-0": "A.L. > 0",
    "tm-rel": "T.M. Rel.",
    "tm-rand": "T.M. Rand",
    "log-reg-concepts": "Log Reg Concepts",
    "log-reg-inputs": "Log Reg Inputs",
    "neural-net": "Neural Net",
    "random-forest": "Random Forest",
}
MANUAL, SUGGESTED = "manual", "suggested"
METHODS = STRATEGIES | BASELINES | {MANUAL: "Manual", SUGGESTED: "Suggested concepts"}
"""From the name that selects a method to the paper's name for it."""

OURS = ("default", "top-pred")
"""This product's method and the paper's. Table 1 and the figures show both."""
