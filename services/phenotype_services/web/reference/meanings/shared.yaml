# Names that mean the same in any record or address that does not say otherwise.
any:
  ref: The entry, as NAME@V or NAME@draft.
  version: The version's number. Null for a draft.
  hash: Identifies what the definition means, whatever its name and notes.
  review_hash: Identifies all that a reviewer reads, with notes and reasons. Quote it to change or approve a draft.
  cohort: The cohort's name.
  dataset: The dataset's name.
  revision: The dataset's revision. Each load makes one.
  code: A code, as SYSTEM:code.
  concept: The concept's name.
  session: The session's id.
  review: The chart review's id.
  patient_id: The patient's id, as the data has it.
  birth_date: The patient's day of birth.
  death_date: The patient's day of death.
  episodes: Episodes, where a patient can have several.
  limit: The most to list.
  started_at: When it started.
  finished_at: When it finished. Null until then.
  created_at: When it was made.
