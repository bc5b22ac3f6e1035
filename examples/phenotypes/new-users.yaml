# Each start of warfarin after 180 days without it, until a week after the treatment stops, or
# until a gastrointestinal bleed. The NDCs stand in for a drug map on the MIMIC-III demo.
name: new users of warfarin
dataset: mimic
index:
  every: &warfarin [RxNorm:11289, "NDC:000560169*", "NDC:00056017*"]
  washout: 180
prior_observation: 0 # MIMIC records nothing before a first stay. Elsewhere, match the wash-out.
exit:
  exposure: *warfarin
  gap: 30
  days: 7
  censor: ["ICD9CM:578*", ICD10CM:K92.0, ICD10CM:K92.1, ICD10CM:K92.2]
