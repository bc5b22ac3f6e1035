# How a definition behaves on data, and chart review.
show_diagnostics:
  cohort: Count among this cohort's members, in its feature window.
  dataset: Count among this dataset's patients.
show_drift:
  dataset: The newer dataset.
DiagnosticsReport:
  patients: The patients of the cohort, or else of the dataset.
  definitions: The entry or, for a model, each of its concepts.
Prevalence:
  patients: The patients who were looked at.
  found_patients: Those for whom the definition holds.
  prevalence: Their share.
DefinitionDiagnosis:
  name: The entry's name.
  kind: Either `concept` or `rule`.
  groups: Its prevalence by year, age and sex.
  codes: What each code contributes.
  overlaps: The patients that it shares with other concepts.
GroupPrevalence: &group
  by: What the patients are grouped by, such as `age`.
  group: The group, such as an age band.
GroupAccuracy: *group
CodePatients:
  patients: Patients who have the code.
CodeContribution:
  lost_patients: Patients who would not be found without the code.
Overlap:
  ref: The other concept.
  patients: Patients who have both.
  share: Their share of this definition's patients.
  share_of_other: Their share of the other's patients.
Drift:
  vocabulary: The release of the vocabulary in use.
  stale: Whether any of the definitions is stale.
  definitions: The entry or, for a model, each of its concepts.
DefinitionDrift:
  name: The entry's name.
  stale: Whether it needs another look.
  vocabulary: The release of the vocabulary that it was saved with.
  periods: The data that was compared, as `before` and `after`. Null if there is nothing to compare.
  died_out: Its codes that occur before, and not after.
  retired: Its codes that the vocabulary has retired.
  new_codes: New codes that look as if they belong.
Period:
  from: The period's first day. Null for a whole dataset.
  to: Its last day.
DiedOutCode:
  beyond_chance: Whether it was too common to be absent by chance.
NewCode:
  reason: Why it seems to belong.
  chance: The probability that a curator would accept it.
Impact:
  patients: The cohort's members.
  before_patients: Members whom the earlier definition finds.
  after_patients: Members whom the later one finds.
  gained_patients: Members whom only the later one finds.
  lost_patients: Members whom only the earlier one finds.
  models: The effect on each model that uses it.
  weights: Between two models, the weights that differ.
ModelImpact:
  ref: The model. Null for the one that `fit` would make.
  refitted: Whether it was fitted again with each definition.
  metric: The measure in `before` and `after`.
  before: That measure with the earlier definition.
  after: That measure with the later one.
  raised_patients: Members whose score rises.
  lowered_patients: Members whose score falls.
  weight_before: The definition's weight before the change.
  weight_after: Its weight after the change.
WeightChange:
  name: The input's name.
  before: Its earlier weight. Null if it is new.
  after: Its later weight. Null if it is gone.

Interval:
  estimate: The estimate.
  lower: The lower end of its 95% interval.
  upper: The upper end of its 95% interval.
Measures: &measures
  sensitivity: The share of the true cases that are found.
  specificity: The share of the others that are not found.
  npv: The share of those not found who are no case.
  ppv: The share of those found who are cases.
Accuracy:
  true_positives: Cases that are found.
  false_positives: Those found who are no case.
  false_negatives: Cases that are missed.
  true_negatives: Those neither found nor a case.
Tables:
  groups: The same, by group of patients.
ValidationResult:
  date: The day of the validation.

Planning:
  dataset: Draw from this dataset's patients.
  cohort: Draw from this cohort's members.
  size: How many charts to draw.
  seed: Seeds the random draw.
  expect_sensitivity: The sensitivity that you expect.
  expect_ppv: The PPV that you expect.
Judging:
  verdict: Whether the patient has the condition.
ChartPlan:
  measure: What the plan is made to estimate.
  charts: How many charts to read.
  strata: Where they come from.
Stratum:
  stratum: One of `found`, `near misses` and `rest`.
  patients: The patients in it.
  drawn_patients: How many of them to draw.
ReviewList:
  reviews: The entry's chart reviews.
Progress:
  name: The name of the entry under review.
  user: Who started it.
  charts: The charts that were drawn.
  judged_charts: Those with a verdict.
  charts_to_repeat: Those that a second reviewer is to repeat.
  repeated_charts: Those with a second verdict.
ReviewerView:
  result: The accuracy, once the review is finished.
Chart:
  chart: The chart's number. Quote it with your verdict.
PatientTimeline:
  sex: The patient's sex.
  index_date: The patient's index date, in a cohort.
  first_day: The first day that the verdict is about. Null is no limit.
  events: The patient's events, by date.
  omitted_events: Events left out of a very long chart.
ChartEvent:
  date: The event's day.
  name: The code's name.
  count: How often it occurred.
  closest: Whether its code is among the patient's closest to the definition. Every chart has some.
  end: The day that it ended.
  supply: The days of supply.
  value: The reading.
  unit: The reading's unit.
  low: The lower end of the normal range.
  high: The upper end of the normal range.
  result: A coded or written result.
  position: A diagnosis's rank, where 1 is the primary one.
  visit_type: The kind of visit.
ChartReviews:
  reviews: One for each finished review.
ChartReview:
  <<: *measures
  date: The day of the result.
  judged_patients: Charts judged yes or no.
  undecided_patients: Charts without such a verdict.
  interval: The ends of the PPV's 95% interval.
  repeated_patients: Charts that two reviewers judged.
  kappa: Their agreement, as Cohen's kappa.

ValidatedDefinition:
  kind: "`concept`, `rule` or `cohort`."
  missed_codes: The codes that the missed cases have more often than the non-cases.
MissedCode:
  patients: The missed cases in the training part who have it.
  non_cases: The non-cases there who have it.
  share_of_non_cases: Their share of all non-cases there.
