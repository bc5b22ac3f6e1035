# Curation and elicitation.
list_sessions:
  kind: Only sessions of this kind.
search_codes: &search
  text: A few words, or the start of a code.
search_vocabulary: *search
name_codes:
  code: A code, or a prefix that ends in `*`. Repeat it for several.
NameMatches:
  matches: The best first.
CodeNames:
  names: In the order asked.
NewSession:
  kind: Curation makes concepts from your verdicts on codes. Elicitation makes a model from your answers on features.
SessionList:
  sessions: The last used first.
SessionSummary:
  id: The session's id.
  kind: Either `curation` or `elicitation`.
  step: The length of its log. The next decision quotes it.
  used_at: When it was started, or last got a decision.
  concepts: The names of a curation's concepts.
Position:
  kind: Either `curation` or `elicitation`.
  can_undo: Whether there is a decision to undo.
DecisionLog:
  decisions: The oldest first.
LogEntry:
  step: Its place in the log.
  request_id: As it was sent.
  decision: As `POST sessions/ID/decisions` takes it.
  user: Who decided.
  at: When.
Matches:
  matches: Codes in a curation, and features in an elicitation.
Seeds:
  seeds: The best first.
Tree:
  branches: The categories around the concept's codes.
SavedDrafts:
  drafts: The names of the drafts.
Saving:
  notes: Notes to keep with what is saved.

Deciding:
  decision: What you decide. Its `action` tells which keys it takes.
Undo:
  action: Takes back the last decision that stands.
Start:
  action: Starts a concept.
  codes: Seed codes or patterns.
  rejected: Codes that are rejected from the start.
  reasons: Your reasons, by code.
  unit: What the threshold counts.
Answer:
  action: The verdict.
  code: The code that it is on.
  family: The family that it is on, as the proposal's `subject` has it.
  threshold: The offered threshold that it is on.
  reason: &why Why, in your words.
Split:
  action: Asks about the family's parts.
  family: The family, as the proposal's `subject` has it.
Settle:
  action: Answers the tree.
  codes: The codes to accept.
  unticked: The codes to reject.
  reason: *why
Give:
  action: Moves a code to another concept.
  to: The concept that gets the code.
  reason: *why
Add:
  action: Adds codes by hand.
  codes: Codes or patterns.
  reason: *why
Rename:
  action: Renames the concept.
  to: Its new name.
Pin:
  action: Fixes or frees the threshold.
  threshold: The least number of days or events. Null frees it.
Turn:
  action: What to do with the concept.
Decision:
  action: Use `answer` for features that were asked, and `volunteer` for others.
  answers: One for each feature.
FeatureAnswer:
  feature: As a question or a search gave it.
  answer: How the feature bears on the outcome.
  strength: From 1, a little, to 3, strongly. Only with `raises` and `lowers`.

View:
  strategy: How codes are chosen for proposal.
  patients: The cohort's members.
  concepts: The session's concepts.
  auc: The AUC on the validation part, of a model of those concepts.
  history: The state after each decision.
  outcome: The kind of outcome.
  training_patients: The patients that the model learns from.
  features: How many features it has.
  round_size: How many questions make a round.
  validation: How well the model predicts.
Proposal:
  kind: Whether it proposes a code or a threshold.
  threshold: The offered threshold.
  reason: Why it is proposed.
  added_patients: Members whom accepting would add to the concept.
  lost_patients: Members whom accepting would take from it.
  effect: What accepting would do to the model. Null without an outcome, or where it could tell of a few patients.
  family: The code's relatives.
Subject:
  threshold: The offered threshold.
  family: The family's code.
  codes: The family's codes that have no verdict.
  absent: Those of its codes that the dataset lacks.
Effect:
  auc_before: The validation AUC now.
  auc_after: The validation AUC after accepting.
  odds_ratio_before: The concept's odds ratio now.
  odds_ratio_after: Its odds ratio after accepting.
Family:
  code: The family's code.
  name: The family's name.
  added_patients: Members whom accepting the family would add to the concept.
Code:
  name: The code's name, if a vocabulary has it.
  patients: Members who have the code.
Relative:
  verdict: Its verdict in this concept, if it has one.
Decided:
  verdict: Its verdict.
  origin: How it came to be decided.
Seed:
  reason: Why it is suggested.
Branch:
  code: The category's code.
  name: The category's name.
  members: Its codes.
ConceptView:
  name: The concept's name.
  threshold: The least number of days or events with its codes.
  unit: Whether that counts `days` or `events`.
  pinned: Whether the threshold is fixed.
  patients: Members who have it.
  odds_ratio: Its odds ratio in the model.
  asked: How many questions it has had.
ThresholdChange:
  before: The threshold that it had.
  after: The threshold that it has.
Point:
  decision: The decision's number.
  auc: The validation AUC then.
  answers: How many answers there were.
  value: The validation metric then.
Question:
  name: The feature, in words.
  answer: Your answer, if you gave one.
  strength: Its strength, from 1 to 3.
Weight:
  low: The lower end of the weight's approximate 95% interval.
ValidationFigures:
  metric: R² for a numeric outcome, and the AUC for a binary one.
  patients: The patients of that part.
  before: The metric with no answers.
  now: The metric with your answers.
