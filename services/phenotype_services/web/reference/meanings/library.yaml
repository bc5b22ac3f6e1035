# Entries, their review, and their files.
list_entries:
  kind: Only entries of this kind.
  state: Only entries in this state.
discard_draft:
  hash: The `review_hash` of the draft that you read. If it has changed since, the answer is 409.
export_entry:
  format: A FHIR ValueSet, ATLAS JSON, a CSV list or SQL.
  sql_schema: The tables that the SQL reads, which are the event table or OMOP's.
EntryList:
  entries: By name.
EntrySummary: &entry
  name: The entry's name.
  kind: One of `concept`, `rule`, `cohort` and `model`.
  state: One of `draft`, `in_review`, `approved` and `deprecated`.
Summary:
  <<: *entry
  author: Who saved it last.
  changed_at: When it was saved or approved.
ProvenanceRecord:
  notes: The authors' notes.
  references: Papers and other sources.
  decisions: Each decided `code`, with whether it was `accepted`, and the `reason`.
  patterns: The wildcards that the codes were first written as.
  terms: By code, the names that its source gave, where no vocabulary here has one.
  omop: By code, the rows of OMOP's CONCEPT that an ATLAS file gave.
  vocabulary: The release of the vocabulary that it was saved with.
  tuned_for: The outcome that its threshold was tuned for.
  uses: The versions that it pins, as NAME@V.
OmopConcept:
  concept_id: OMOP's id of the concept.
  concept_code: Its code in its own vocabulary.
  vocabulary_id: That vocabulary.
  domain_id: Its domain, such as `Condition`.
  concept_class_id: Its class, such as `Ingredient`.
  standard_concept: Whether it is standard (`S`) or a classification (`C`).
  invalid_reason: Whether it was deleted (`D`) or replaced (`U`).
SharedEntryRecord:
  codes: All codes that it reads.
  threshold: A concept's least number of days or events with its codes.
  unit: Whether that counts `days` or `events`.
  systems: The code systems that data must have for it to mean the same.
  author: Who saved it last.
  authors: All who wrote it.
  saved_at: When it was saved.
  approver: Who approved it.
  approved_at: When it was approved.
  deprecation: Who deprecated it, when and why. Null if nobody has.
SharedDescription:
  accepted: Its codes, with their reasons.
  rejected: The codes that were rejected, with their reasons.
  versions: All versions of its name.
  has_draft: Whether its name has a draft.
  history: What was done under its name.
  validations: Its accuracy against true labels.
EntryView:
  cohort: The cohort that it was curated or fitted on.
  chart_review: The results of its chart reviews.
  needs_second_person: Whether you wrote it, and so may not approve it.
CodeWithRole:
  code: A code or a pattern, as SYSTEM:code.
NamedCode:
  name: The code's name, if a vocabulary has it.
CodeRow:
  reason: Why it was accepted or rejected.
VersionLine:
  state: The version's state.
HistoryLine:
  action: Such as `save`, `submit`, `comment`, `approve` or `deprecate`.
  user: Who did it.
  at: When.
  text: The comment or the reason.
Conflict:
  name: The name that is taken.
  hash: The `review_hash` of what is in the way. List it in `seen`.
  text: What is in the way, in words.
  choices: Which of `merge`, `rename` and `replace` would resolve it.

Edit:
  reject: Codes or patterns to reject.
  threshold: The least number of days or events with its codes.
  unit: What the threshold counts.
  notes: Replaces its notes.
  references: Papers and other sources to add.
Fitting:
  notes: Notes to keep with the model.
Remark:
  comment: For the entry's history. It is never published.
Deprecation:
  reason: Why the version should not be used.
Released:
  released_texts: How many texts this released.
Changes:
  before: The earlier entry. Null if there is none.
  after: The later entry.
  same_meaning: Whether both have one hash.
  added: The codes that only the later has.
  removed: The codes that only the earlier has.
  kept: How many codes both have.
Change:
  what: What changed, such as the threshold.
  before: Its earlier value.
  after: Its later value.
Preview:
  texts: Its free text, piece by piece.
  data_codes: Its codes that came from the data, and from no vocabulary or file.
PreviewedText:
  id: Quote it to release or withhold the text. Null if you may not read the text.
  text: The text.
  fields: Where in the entry it stands.
  released: Whether it may be published.
DataCode:
  patients: Patients who have the code.
  published: Whether `publish` would show it.
ImportReport:
  format: The format that the file was read as.
  entries: The drafts that were saved.
  notices: What was left out or assumed.
ExportedFile:
  text: The file's content.
