# Who dies within a year of their first recorded stay? The index is that stay's discharge.
name: mortality
dataset: mimic
index: {first: ["ICD9CM:*"]}
prior_observation: 0 # MIMIC shifts each patient's dates, and records nothing before a stay
features: {days: [null, 0], min_patients: 3}
outcome: {death: true, days: [1, 365], follow_up: ignore}
