# After each discharge alive, is the patient admitted again within 30 days?
name: readmission
dataset: mimic
index:
  every: {domain: visit, visit_type: inpatient}
  at: end
prior_observation: 0
exclude:
  - {name: died in hospital, domain: death}
features: {days: [-365, 0], min_patients: 3}
outcome:
  domain: visit
  visit_type: inpatient
  days: [1, 30]
  prior: keep
  follow_up: ignore # MIMIC does not say when observation ends
