"""The ways in which a code can stand for an event."""

SOURCE, STANDARD, PRODUCT, INGREDIENT = "source", "standard", "product", "ingredient"
DRUG_SYSTEMS = ("NDC", "RxNorm", "RxNorm Extension")
NO_CODE = "OMOP:0"
"""An event's source code, or its standard code, where the source says that it has none."""
REPEATING_DOMAINS = ("condition_era", "drug_era", "dose_era", "observation_period")
"""Their rows only repeat events, so only a list that names the domain means them."""
PLAIN_DOMAINS = {
    **dict.fromkeys(("ICD9CM", "ICD10CM"), "condition"),
    **dict.fromkeys(("ICD9Proc", "ICD10PCS", "CPT4"), "procedure"),
    **dict.fromkeys(DRUG_SYSTEMS, "drug"),
    "LOINC": "measurement",
    "Visit": "visit",
}
"""The domain of a system's events, where the source states none."""
