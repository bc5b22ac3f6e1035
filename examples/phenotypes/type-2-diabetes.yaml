# The five paths to a case in eMERGE's algorithm (Kho et al., JAMIA 2012; PheKB phenotype 18).
# It runs on the MIMIC-III demo with its laboratory results. The NDCs and the drug name stand in
# for a drug map there, and every diagnosis is taken to be a physician's.
name: type 2 diabetes
dataset: mimic
exclude:
  - {name: a type 1 diagnosis, codes: ["ICD9CM:250.?1", "ICD9CM:250.?3", "ICD10CM:E10*"]}
include:
  - name: one of the five paths
    any:
      - name: diagnosed, and a type 2 drug before any insulin
        all:
          - &diagnosis
            codes: ["ICD9CM:250.?0", "ICD9CM:250.?2", "ICD10CM:E11*"]
            without: ["ICD9CM:250.1*", "ICD10CM:E11.1*"] # ketoacidosis
          - &insulin
            codes: [RxNorm:253182, RxNorm:274783, RxNorm:86009, RxNorm:51428, RxNorm:139825,
                    RxNorm:400008, RxNorm:1605101, RxNorm:139953, "drug:Insulin*",
                    "NDC:000028215*", "NDC:000028315*", "NDC:000028715*", "NDC:000027510*",
                    "NDC:000027511*", "NDC:000882220*"]
          - codes: &drugs
              [RxNorm:6809, RxNorm:4821, RxNorm:4815, RxNorm:25789, RxNorm:2404, RxNorm:10633,
               RxNorm:173, RxNorm:33738, RxNorm:84108, RxNorm:72610, RxNorm:73044, RxNorm:274332,
               RxNorm:16681, RxNorm:30009, RxNorm:593411, RxNorm:60548,
               "NDC:510790810*", "NDC:510790811*", "NDC:597625031*", "NDC:597625032*",
               "NDC:000090141*", "NDC:000090171*", "NDC:009045794*", "NDC:000876060*",
               "NDC:647640151*"]
            having: {none: {<<: *insulin, days: [null, 0]}}
      - name: diagnosed, and a type 2 drug without insulin
        all: [*diagnosis, {codes: *drugs}]
        none: *insulin
      - name: diagnosed, untreated, with an abnormal result
        all:
          - *diagnosis
          - &abnormal
            any:
              - {codes: [LOINC:4548-4, LOINC:17856-6, LOINC:4549-2], value: at least 6.5 %}
              - {codes: [LOINC:2345-7, LOINC:2339-0], value: [above 200 mg/dL, above 11.1 mmol/L]}
              - {codes: [LOINC:1558-6], value: [at least 125 mg/dL, at least 6.94 mmol/L]}
        none: [*insulin, {codes: *drugs}]
      - name: undiagnosed, with a type 2 drug and an abnormal result
        all: [{codes: *drugs}, *abnormal]
        none: *diagnosis
      - name: diagnosed twice, and only insulin
        all: [{<<: *diagnosis, min_count: 2}, *insulin]
        none: {codes: *drugs}
