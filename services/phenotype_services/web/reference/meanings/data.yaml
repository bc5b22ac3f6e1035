# Datasets, cohorts, their tables, and runs.
DatasetList:
  datasets: By name.
DatasetSummary:
  name: The dataset's name.
  hash: Identifies its contents.
  created_at: When this revision was loaded.
Contents:
  patients: The patients in it.
  events: The events in it.
  dated: Whether its events have dates.
  data_start: The first day that it covers.
  data_end: The last day that it covers. Follow-up ends there.
  systems: Figures for each code system, by its name.
SystemVolume:
  events: The system's events.
SystemFigures:
  codes: How many distinct codes occur.
  unknown_codes: How many of them no vocabulary here has.
  unknown_events: Events with those codes.
  commonest_unknown: The most frequent of those codes.
  rejected_events: Events that loading rejected.
QualityReport:
  events_by_system: Events, by the name of their code system.
  years: Events by code system and calendar year.
YearEvents:
  system: The code system.
  year: The calendar year.
  events: Its events in that year.

CohortList:
  cohorts: By name.
CohortReport:
  name: The cohort's name.
  as_of: The day that it was built as of, if any. No later event counts.
  attrition: Who remains after each step.
  outcome_kind: One of `binary`, `numeric` and `time_to_event`. Null without an outcome.
  outcome: The members' labels, if it has an outcome.
  unmapped: For each list of drugs, the unmapped codes whose names suggest that they belong, with those names.
CohortSummary:
  revision: The number of this build.
  hash: Identifies this build.
  built_at: When it was built.
  patients: Its members.
  outdated: Whether the dataset has changed since.
  notes: Warnings, such as codes that match no event.
AttritionStep: &step
  step: The step, in words.
  removed_patients: Those whom it removed.
OutcomeCounts:
  text: The outcome, in words.
  labelled_patients: Members whose outcome is known.
  unlabelled_patients: Members whose outcome is not known, as when follow-up ends too soon.
  positive_patients: Members with the outcome.
  negative_patients: Members with an episode without the outcome.
  positive_episodes: Episodes with the outcome.
  died_in_window_patients: Members who died inside the outcome's window.
  left_in_window_patients: Members whose observation ended inside that window.

show_table_one:
  against: Another cohort to compare with. Without it, the columns are by outcome.
  concept: A concept or rule to give a row. Without any, the approved concepts.
show_incidence:
  by: What to stratify by.
Printed:
  sheet: The table as rows of text.
  markdown: The table as a Markdown file.
  csv: The table as a CSV file.
TextTable:
  title: The table's title.
  header: The columns' titles.
  rows: Each row's cells.
  notes: Footnotes.
PrintedTableOne:
  table: The figures.
PrintedIncidence:
  table: The figures.
TableOne:
  columns: The groups that it describes.
  rows: One for each level of each characteristic.
  notes: Footnotes.
Column:
  name: The group's title.
  patients: Its patients.
  members: Its episodes where patients repeat, else its patients.
Row:
  characteristic: Such as age, sex or a concept.
  level: Its level, such as an age band.
  cells: One for each column.
  standardised_difference: Between the two `compared` columns.
TableOneCell:
  share: That count's share of the column's members.
  mean: The mean, in the row of one.
  sd: Its standard deviation.
Incidence:
  repeats: Whether a patient can have several episodes.
  notes: Footnotes.
Rate:
  year: The calendar year.
  age: The age band.
  sex: The sex.
  patients: Those with time at risk in the stratum.
  events: Outcomes in that time.
  person_years: The time at risk.
  rate: Outcomes per 1,000 person-years.
  lower: The lower end of its 95% interval.
  upper: The upper end of its 95% interval.

Runs:
  runs: The newest first.
  schedules: The pipelines that run by themselves.
Run:
  id: The run's number.
  state: One of `running`, `completed`, `failed` and `crashed`.
  as_of: The day that it scored as of, if any.
  error: Why it failed. Null without the patient-level permission.
  scheduled: Whether a schedule started it.
  notes: What its steps remarked on.
Output:
  kind: What it is.
Note:
  step: The step that made it.
Schedule:
  pipeline: The path of the pipeline's file.
  cron: When it runs, as a cron expression.
  timezone: The time zone of that expression.
  versions: The library versions that it was registered with.
  overdue: Whether that run should have started by now.
RunReport:
  loads: One for each load.
CohortFigures:
  cohort: The cohort that it built.
  model: The model that it applied.
  concepts: The concepts and rules that it applied.
  scores: The scores, beside those of the last completed run.
  warnings: What to check before the scores are used.
LoadRow:
  name: The dataset's name.
  patients: The dataset's patients after the load.
  events: Its events after the load.
  added_events: Events that the load added.
  replaced_events: Stored events that it replaced. A snapshot replaces all, and counts none here.
  rejected_events: Events that it rejected, by reason.
CohortRow:
  name: The cohort's name.
  patients: Its members.
  attrition: Who remains after each step.
AttritionRow:
  <<: *step
  patients: Those who remain.
Applied:
  name: The entry's name.
ConceptRow:
  patients: Members who have it.
  prevalence: Their share of the members.
  previous_prevalence: That share in the last completed run.
ScoreDrift:
  mean: The mean score.
  histogram: Members by score.
  previous_mean: The mean in the last completed run.
  stability_index: The population stability index, against that run.
ScoreBin:
  from: The bin's lower end. Null is no limit.
  to: Its upper end. Null is no limit.
  patients: Members in it.
