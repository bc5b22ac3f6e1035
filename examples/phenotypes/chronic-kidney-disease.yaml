# Poor kidney function that has lasted for 90 days. The index is the result that confirms it.
# The MIMIC-III demo has no numbers for eGFR, so its patients enter by creatinine, which is cruder.
name: chronic kidney disease
dataset: mimic
index:
  first:
    any:
      - name: a second low eGFR
        codes: &egfr [LOINC:33914-3, LOINC:62238-1, LOINC:98979-8]
        value: below 60 mL/min/1.73m2
        having: {codes: *egfr, value: below 60 mL/min/1.73m2, days: [null, -90]}
      - name: a second high creatinine
        codes: [LOINC:2160-0]
        value: &high [at least 1.5 mg/dL, at least 133 umol/L]
        having: {codes: [LOINC:2160-0], value: *high, days: [null, -90]}
prior_observation: 0
include:
  - age: [18, null]
