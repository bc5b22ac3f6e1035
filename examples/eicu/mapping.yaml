# The eICU Collaborative Research Database, or its demo:
#
#   phenoloop ingest FOLDER --mapping examples/eicu/mapping.yaml --name eicu
#
# eICU has no dates, only minutes from the admission to the unit, and does not say in which order
# a person's hospital stays came. So each unit stay is a patient here, admitted on 1 January 2015.
patient_id: patientunitstayid

events:
  - file: diagnosis.csv*
    date: &since_admission
      column: diagnosisoffset
      unit: minutes
      after: {fixed: 2015-01-01}
      at: {column: unitadmittime24, file: patient.csv*, by: patientunitstayid}
    code: icd9code # holds both versions, as in "401.9, I10"
    split: ","
    system: [ICD9CM, ICD10CM]
    position: {column: diagnosispriority, values: {primary: 1}}
  - file: medication.csv*
    date: {<<: *since_admission, column: [drugstartoffset, drugorderoffset]}
    code: drugname
    system: drug
    domain: {fixed: drug}
    leave_out: {drugordercancelled: "Yes"}
  - file: treatment.csv*
    date: {<<: *since_admission, column: treatmentoffset}
    code: treatmentstring
    system: treatment
    domain: {fixed: procedure}
  - file: patient.csv*
    date: {<<: *since_admission, column: hospitaladmitoffset}
    end_date: {<<: *since_admission, column: hospitaldischargeoffset}
    code: {fixed: IP}
    system: Visit
    domain: {fixed: visit}
    visit_type: {fixed: inpatient}

patients:
  - file: patient.csv*
    sex: gender
    birth_date:
      column: [{column: age, values: {"> 89": 90}}, age]
      unit: years
      before: {fixed: 2015-01-01}
  - file: patient.csv*
    keep: {hospitaldischargestatus: Expired}
    death_date: {<<: *since_admission, column: hospitaldischargeoffset}

observation:
  file: patient.csv*
  start: {<<: *since_admission, column: hospitaladmitoffset}
  end: {<<: *since_admission, column: hospitaldischargeoffset}
