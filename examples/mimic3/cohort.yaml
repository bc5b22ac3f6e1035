# Of those who leave their first recorded stay alive, who dies within a year? The index is that
# stay's discharge.
name: mortality
dataset: mimic
index: {first: ["ICD9CM:*"]}
prior_observation: 0 # MIMIC records nothing before a first stay
features: {days: [null, 0], min_patients: 3}
outcome: {death: true, days: [1, 365], follow_up: ignore}
