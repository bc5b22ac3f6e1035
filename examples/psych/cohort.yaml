# The Psych cohort of "Human-in-the-Loop Learning of Interpretable and Intuitive Representations",
# Appendix B: will a patient with depression be prescribed an atypical antipsychotic within a year
# of the first antidepressant?
#
# The paper lists the ICD-9 depression codes and the outcome's drugs. For the antidepressants and
# the exclusions it names only the class, so those lists and all ICD-10 codes are ours. No
# clinician has reviewed them. Drugs are RxNorm ingredients.
name: psych
dataset: hospital

index:
  first:
    - RxNorm:2556     # citalopram
    - RxNorm:321988   # escitalopram
    - RxNorm:4493     # fluoxetine
    - RxNorm:42355    # fluvoxamine
    - RxNorm:32937    # paroxetine
    - RxNorm:36437    # sertraline
    - RxNorm:734064   # desvenlafaxine
    - RxNorm:72625    # duloxetine
    - RxNorm:1433212  # levomilnacipran
    - RxNorm:39786    # venlafaxine
    - RxNorm:42347    # bupropion
    - RxNorm:15996    # mirtazapine
    - RxNorm:31565    # nefazodone
    - RxNorm:1086769  # vilazodone
    - RxNorm:1455099  # vortioxetine
    - RxNorm:704      # amitriptyline
    - RxNorm:722      # amoxapine
    - RxNorm:2597     # clomipramine
    - RxNorm:3247     # desipramine
    - RxNorm:3638     # doxepin
    - RxNorm:5691     # imipramine
    - RxNorm:6646     # maprotiline
    - RxNorm:7531     # nortriptyline
    - RxNorm:8886     # protriptyline
    - RxNorm:10834    # trimipramine
    - RxNorm:6011     # isocarboxazid
    - RxNorm:8123     # phenelzine
    - RxNorm:10734    # tranylcypromine
    # Trazodone is left out: the paper counts it under insomnia.
prior_observation: 365

include:
  - name: major depression, or depressive disorder not otherwise specified
    codes: ["ICD9CM:296.2*", "ICD9CM:296.3*", "ICD9CM:311", "ICD10CM:F32*", "ICD10CM:F33*"]
    days: [null, 0]

exclude:
  - name: schizophrenia
    codes: ["ICD9CM:295*", "ICD10CM:F20*", "ICD10CM:F25*"]
    days: [null, 0]
  - name: bipolar disorder
    codes: ["ICD9CM:296.0*", "ICD9CM:296.1*", "ICD9CM:296.4*", "ICD9CM:296.5*", "ICD9CM:296.6*",
            "ICD9CM:296.7", "ICD9CM:296.80", "ICD9CM:296.81", "ICD9CM:296.89",
            "ICD10CM:F30*", "ICD10CM:F31*"]
    days: [null, 0]
  - name: a typical antipsychotic
    codes:
      - RxNorm:2403   # chlorpromazine
      - RxNorm:4496   # fluphenazine
      - RxNorm:5093   # haloperidol
      - RxNorm:6475   # loxapine
      - RxNorm:6779   # mesoridazine
      - RxNorm:7019   # molindone
      - RxNorm:8076   # perphenazine
      - RxNorm:8331   # pimozide
      - RxNorm:10502  # thioridazine
      - RxNorm:10510  # thiothixene
      - RxNorm:10800  # trifluoperazine
    days: [null, 0]

features:
  days: [-730, -1]
  min_prevalence: 0.01

outcome:
  codes:
    - RxNorm:89013    # aripiprazole
    - RxNorm:1658314  # brexpiprazole
    - RxNorm:1040028  # lurasidone
    - RxNorm:61381    # olanzapine
    - RxNorm:51272    # quetiapine
    - RxNorm:35636    # risperidone
    - RxNorm:115698   # ziprasidone
  days: [1, 365]
