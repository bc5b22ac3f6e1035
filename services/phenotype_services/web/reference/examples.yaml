# An example for each route, under its function's name. A test runs them in this order.
#   at, query    what goes in the address
#   body, file   JSON (as text, if a variable stands for a number), or the content of a file
#   after        an earlier example that must run again first, changed by `after_with`
#   token        whose it is, if not $TOKEN
#   output       the file that takes the answer
#   answer       a part of the answer: some keys, and some items of each list
#   keep         variables for later examples, and the keys of the answer that they come from

health:
  answer: {status: ok}
who_am_i:
  answer: {role: admin, patient_level: true, min_cell: 11}
list_datasets:
  answer: {datasets: [{name: psych, revision: 1, dated: true}]}
show_dataset:
  at: psych
  answer: {name: psych, systems: {ICD9CM: {rejected_events: 0}}, years: [{system: ICD9CM, year: 2013}]}
show_data_overview:
  at: psych
  answer: {loads: [{revision: 1}], cohorts: [{cohort: psych, current: true}]}
show_monthly_events:
  at: psych
  answer: {months: [{month: 2013-01}], systems: [{system: ICD9CM}]}
list_cohorts:
  answer: {cohorts: [{name: psych, dataset: psych, outdated: false}]}
show_cohort:
  at: psych
  answer: {name: psych, outcome_kind: binary, as_of: null}
show_table_one:
  at: psych
  answer: {table: {cohort: psych, columns: [{name: With outcome}, {name: Without outcome}]}}
show_incidence:
  at: psych
  query: by=sex
  answer: {table: {cohort: psych, repeats: false}}
search_vocabulary:
  query: text=panic+disorder
  answer: {matches: [{code: "ICD9CM:300.01", name: Panic disorder without agoraphobia}]}
name_codes:
  query: code=ICD9CM:401.9
  answer: {names: [{code: "ICD9CM:401.9", name: Unspecified essential hypertension}]}

start_session:
  body: {cohort: psych}
  answer: {kind: curation, cohort: psych, step: 0}
  keep: {SESSION: id}
suggest_seeds:
  at: $SESSION
  query: limit=1
  answer: {seeds: [{}]}
search_codes:
  at: $SESSION
  query: text=panic
  answer: {matches: [{code: "ICD9CM:300.01", name: Panic disorder without agoraphobia}]}
decide:
  at: $SESSION
  body: {step: 0, request_id: a, decision: {action: start, concept: panic, codes: ["ICD9CM:300.01"]}}
  answer: {step: 1, focus: panic, proposal: {kind: code, subject: {concept: panic}}}
show_session:
  at: $SESSION
  answer: {step: 1, can_undo: true, concepts: [{name: panic, accepted_codes: 1}]}
show_tree:
  at: $SESSION
  query: concept=panic
  answer: {branches: [{members: [{code: "ICD9CM:300.01", verdict: accepted}]}]}
list_decisions:
  at: $SESSION
  answer: {decisions: [{request_id: a, decision: {action: start, concept: panic}}]}
list_sessions:
  answer: {sessions: [{cohort: psych, decisions: 1, concepts: [panic]}]}
save_drafts:
  at: $SESSION
  body: {step: 1}
  answer: {drafts: [panic]}

edit_entry:
  at: panic@draft
  body: {add: ["ICD9CM:300.21"], reason: The same illness.}
  answer: {ref: panic@draft, state: draft, size: 2}
submit:
  at: panic@draft
  body: {comment: Ready.}
  answer: {ref: panic@draft, state: in_review}
list_entries:
  query: state=in_review
  answer: {entries: [{name: panic, kind: concept, size: 2}]}
show_review_queue:
  token: $APPROVER
  answer: {for_me: [{name: panic, turn: {what: submitted, text: Ready.}}], came_back: []}
show_entry:
  at: panic@draft
  answer: {codes: ["ICD9CM:300.01", "ICD9CM:300.21"], needs_second_person: true}
  keep: {HASH: review_hash}
show_diff:
  at: panic@draft
  answer: {before: null, added: [{code: "ICD9CM:300.21", reason: The same illness.}], kept: 0}
show_impact:
  at: panic@draft
  query: cohort=psych
  answer: {cohort: psych, before_patients: 0, lost_patients: 0}
send_back:
  at: panic@draft
  token: $APPROVER
  body: {hash: $HASH, comment: "What of 300.22?"}
  answer: {ref: panic@draft, state: draft}
comment:
  at: panic@draft
  body: {comment: That code excludes panic attacks.}
  answer: {ref: panic@draft}
approve:
  at: panic@draft
  token: $APPROVER
  body: {hash: $HASH}
  answer: {ref: panic@1, state: approved}
preview_disclosure:
  at: panic@1
  answer: {texts: [{text: The same illness., released: false, holds_id: false}]}
release:
  at: panic@1
  token: $APPROVER
  body: {release: true}
  answer: {released_texts: 1}
show_diagnostics:
  at: panic@1
  query: cohort=psych
  answer: {definitions: [{ref: panic@1, groups: [{by: year}], codes: [{code: "ICD9CM:300.01"}]}]}
show_drift:
  at: panic@1
  query: since=2013-01-01
  answer: {definitions: [{ref: panic@1, periods: {after: {from: "2013-01-01"}}}]}
export_entry:
  at: panic@1
  query: format=csv
  answer: {notices: []}
import_file:
  query: filename=hypertension.csv&system=ICD9CM
  file: "code\n401.1\n401.9"
  answer: {entries: [{ref: hypertension@draft, size: 2}]}
rename_draft:
  at: hypertension@draft
  body: {name: pressure}
  answer: {ref: pressure@draft, size: 2}
discard_draft:
  at: pressure@draft
  answer: {name: pressure, kind: concept}
validate_entry:
  at: panic@1
  query: filename=truth.csv&dataset=psych
  file: "patient_id,label\nS000100,1\nS000101,0"
  answer: {ref: panic@1, kind: concept}

search_dataset:
  at: psych
  query: text=panic
  answer: {matches: [{code: "ICD9CM:300.01*"}, {code: "ICD10CM:F41.0*", patients: 0}]}
read_definition_file:
  query: filename=panic.yaml
  file: "name: recurring panic\ncodes: [ICD9CM:300.01]\nmin_count: 2"
  answer: {kind: rule, definition: {name: recurring panic}, opened: null}
check_definition:
  body: {kind: rule, definition: {name: panic without psychosis, all: [{concept: panic@1}], none: [{codes: ["ICD9CM:295*"]}]}}
  answer: {mistake: null, needs_index: false}
save_definition:
  body: {kind: cohort, definition: {name: treated, index: {first: ["RxNorm:36437"]}, exclude: [{concept: panic@1}]}}
  answer: {ref: treated@draft, kind: cohort}
  keep: {COHORT_HASH: hash}
open_definition:
  at: treated
  answer: {kind: cohort, opened: {ref: treated@draft}}
preview_cohort:
  body: {definition: {dataset: psych, index: {first: ["RxNorm:36437"]}, exclude: [{codes: ["ICD9CM:295*"]}]}}
  answer: {criteria: [{key: "exclude[1]"}], outcome: null}
start_build:
  after: approve
  after_with: {at: treated@draft, body: {hash: $COHORT_HASH}}
  body: {ref: treated@1, dataset: psych}
  answer: {name: treated, version: 1, cohort: treated, state: waiting}
  keep: {BUILD: id}
cancel_build:
  at: $BUILD
  answer: {state: cancelled}
show_build:
  at: $BUILD
  answer: {cohort: treated, error: null}
list_builds:
  query: ref=treated
  answer: {builds: [{cohort: treated, dataset: psych}]}

fit_model:
  at: psych
  body: {name: panic risk, concepts: [panic@1]}
  answer: {ref: panic risk@draft, kind: model}
show_card:
  at: psych@1
  answer: {kind: c2y, outcome: binary, evaluated_on: test, inputs: [{kind: concept, version: 1}]}
score_events:
  body:
    model: psych@1
    patients:
      - patient_id: "007"
        events:
          - {date: "2013-02-01", system: ICD9CM, code: "300.02"}
          - {date: "2013-06-01", system: RxNorm, code: "36437"}
  answer: {model: {ref: psych@1}, results: [{patient_id: "007", index_date: "2013-06-01"}], unscored: []}
predict_cohort:
  at: psych
  body: {model: psych@1}
  output: predictions.parquet

plan_chart_review:
  at: panic@1
  body: {cohort: psych, size: 30}
  answer: {measure: sensitivity, charts: 30, strata: [{stratum: found}, {stratum: near misses}]}
start_chart_review:
  at: panic@1
  body: {cohort: psych, size: 30}
  answer: {name: panic, charts: 30, judged_charts: 0}
  keep: {REVIEW: review}
next_chart:
  at: $REVIEW
  answer: {chart: {omitted_events: 0, events: [{closest: true}]}, result: null}
  keep: {CHART: chart.chart, PATIENT: chart.patient_id}
explain_patient:
  at: psych
  body: {model: psych@1, patient_id: $PATIENT}
  answer: {model: {ref: psych@1}, draft: false}
judge_chart:
  at: $REVIEW
  body: '{"chart": $CHART, "verdict": "yes"}'
  answer: {judged_charts: 1, result: null}
list_chart_reviews:
  at: panic@1
  answer: {reviews: [{charts: 30, judged_charts: 1, finished_at: null}]}
take_verdict_back:
  at: $REVIEW
  body: '{"chart": $CHART}'
  answer: {judged_charts: 0, last_chart: null}
finish_chart_review:
  after: judge_chart
  at: $REVIEW
  answer: {chart: null, result: {judged_patients: 1}}
deprecate:
  at: panic@1
  token: $APPROVER
  body: {reason: It lacks ICD-10-CM.}
  answer: {ref: panic@1, state: deprecated}

list_runs:
  query: limit=1
  answer: {schedules: []}
add_user:
  body: {name: nora, role: curator, password: a few plain words}
  answer: {name: nora, role: curator, patient_level: false}
change_user:
  at: nora
  body: {role: approver, was: {role: curator}}
  answer: {name: nora, role: approver}
list_users:
  answer: {users: [{name: nora, enabled: true}], single_sign_on: false}
read_audit_trail:
  query: subject=nora&limit=1
  answer: {entries: [{action: user.change, subject: nora, detail: {role: approver}}]}
create_token:
  body: {label: reports, days: 30}
  answer: {label: reports}
  keep: {TOKEN_ID: id}
list_tokens:
  answer: {tokens: [{label: reports}]}
revoke_token:
  at: $TOKEN_ID
change_password:
  body: {new: some other words}
metrics:
  answer: "# TYPE phenoloop_live_sessions gauge"
