# Models' cards, and scoring.
ModelFigure: &model
  kind: The method, such as `c2y`.
  outcome: One of `binary`, `numeric` and `time_to_event`.
  calibrated: Whether its scores may be read as probabilities.
  intercept: The score before any input adds to it.
  horizon: For a time to event, the day by which its risk is given.
  inputs: The concepts, codes and covariates that it weighs.
ModelUsed:
  <<: *model
  name: The model's name.
ModelRow: *model
FigureInput: &input
  kind: One of `concept`, `code` and `covariate`.
  name: The input's name.
  label: The input, in words.
  rule: Who has the concept, in words.
  codes: The codes that it reads.
  version: The version of the concept that the model pins.
  odds_ratio: For a binary outcome, the exponential of the weight.
  hazard_ratio: For a time to event, the exponential of the weight.
  note: A remark on it, such as the expert's answer.
Card:
  name: The model's name.
  state: One of `draft`, `in_review`, `approved` and `deprecated`.
  index: The index rule, in words.
  feature_window: The days that it reads, in words.
  predicts: The outcome, in words.
  rounded: Whether its counts are rounded.
  measured_on: The cohort of the figures, if it was named in place of the model's own.
CardFigures:
  cautions: What to know before relying on it.
  training: The patients that it was fitted on.
  censored_share: The share of the members whose follow-up ended too soon for a label.
  evaluated_on: The part that the figures are of, which is `valid` for a draft and `test` for a version.
  performance: How well it predicts on that part.
  out_of_time: How well it predicts the latest years, when fitted on the earlier ones.
  all_codes: How it compares with a model of all codes.
  test_looks: How often the test part has been looked at for this outcome.
ClassSizes:
  patients: The labelled patients.
  positive_patients: Those with the outcome.
  negative_patients: Those with an episode without the outcome.
  positive_episodes: Episodes with the outcome.
Performance:
  overall: Of all patients.
  calibration: By band of predicted value.
  groups: By group of patients.
  without_answers: Of an elicited model, had it no answers.
  curves: For a time to event, a curve for each group of risk.
Figures:
  by: What the patients are grouped by.
  group: The group.
  from_year: The first of the latest years, in `out_of_time`.
  auroc: The area under the ROC curve.
  auroc_low: The lower end of its 95% interval.
  auroc_high: The upper end of its 95% interval.
  auprc: The area under the precision-recall curve.
  brier: The Brier score.
  calibration_slope: The calibration slope, where 1 is ideal.
  concordance: The concordance index, for a time to event.
  concordance_low: The lower end of its 95% interval.
  concordance_high: The upper end of its 95% interval.
  r2: The share of a numeric outcome's variance that it explains.
  rmse: The root mean squared error.
  mean_observed: The mean outcome.
  mean_predicted: The mean prediction.
Curve:
  group: The group of predicted risk.
  patients: Its patients.
  points: The curve, by day.
CurvePoint:
  day: Days since the index.
  at_risk_patients: Those who are still followed then.
AllCodesFit:
  codes: How many codes that model reads.
  training_patients: The patients that it was fitted on.
ModelComparison:
  model: The measure of this model.
  all_codes: The measure of the model of all codes.

ScoringBatch:
  patients: The patients to score.
Patient:
  patient_id: An id of your choosing. It comes back with the result.
  events: The patient's history.
  sex: The patient's sex.
Event:
  date: The event's day, as 2021-03-04, or a time on that day. Needed unless the model ignores dates.
  system: The code system, such as `ICD10CM`. See Codes, above.
  code: The code, without its system.
  count: How often it occurred. By default once.
  end_date: The day that it ended.
  days_supply: The days that a dispensing lasts.
  quantity: The amount dispensed.
  value: A reading. One that is no number, such as `<5`, counts as the `result`.
  unit: The reading's unit.
  range_low: The lower end of the normal range, in that unit.
  range_high: The upper end of the normal range.
  result: A coded result as SYSTEM:code, or text.
  position: A diagnosis's rank, where 1 is the primary one.
  visit_id: The same for the events of one visit.
  visit_type: Such as `inpatient`, `outpatient` or `emergency`.
  row_id: Orders the events of one day.
  specialty: The provider's specialty.
  record_type: The kind of record that it came from.
  standard_code: The standard code beside your own, as SYSTEM:code.
  domain: Such as `condition` or `drug`, where the system does not show it.
ScoreContext:
  model: The model that scored.
  as_of: The last day whose events counted, if there was one.
  draft: Whether the model is unapproved.
  warnings: What to check before the scores are used.
RequestScores:
  results: One for each patient, or for each episode.
  unscored: Those who could not be scored.
Unscored:
  reason: Why not, such as that there is no index date.
Result:
  index_date: The day that the windows count from.
  probability: The risk of the outcome.
  prediction: The predicted value of a numeric outcome.
  lower: The lower end of a 95% interval for the patient's value.
  upper: The upper end of that interval.
  score: The intercept plus the contributions of the reasons.
  features: By concept, 1 if the patient has it and else 0.
  reasons: What each input added, the largest first.
Reason:
  <<: *input
  value: Either 1 or 0 for a concept or a code, and the scaled value of a covariate.
  weight: The input's weight.
  contribution: The value times the weight.
  codes: The patient's codes behind it.
CodeEvidence:
  events: The patient's events with it.
  first: The day of the first.
  last: The day of the last.
