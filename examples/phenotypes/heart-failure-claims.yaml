# One inpatient claim, or outpatient claims on two days within two years. The index is the claim
# that completes the rule. It runs on CMS's DE-SynPUF.
name: heart failure
dataset: claims
index:
  first:
    any:
      - codes: &heart_failure ["ICD9CM:428*", "ICD10CM:I50*"]
        visit_type: inpatient
      - codes: *heart_failure
        visit_type: outpatient
        min_count: 2
        days: [-730, 0]
prior_observation: 0
