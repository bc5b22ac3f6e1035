"""What the synthetic patients can have, and the real codes that record it."""

from dataclasses import dataclass

from phenotype_lib.core.codes import canonical

DRUGS = {
    "albuterol": 435, "alprazolam": 596, "amlodipine": 17767, "amoxicillin": 723,
    "aripiprazole": 89013, "atorvastatin": 83367, "azithromycin": 18631, "bupropion": 42347,
    "ciprofloxacin": 2551, "citalopram": 2556, "clobazam": 21241, "clonazepam": 2598,
    "clorazepate": 2353, "cyclobenzaprine": 21949, "diazepam": 3322, "escitalopram": 321988,
    "estradiol": 4083, "estrogens": 4100, "fluoxetine": 4493, "fluticasone": 41126,
    "furosemide": 4603, "gabapentin": 25480, "glyburide": 4815, "haloperidol": 5093,
    "hydrochlorothiazide": 5487, "ibuprofen": 5640, "levetiracetam": 114477,
    "levonorgestrel": 6373, "levothyroxine": 10582, "lisinopril": 29046, "loratadine": 28889,
    "lorazepam": 6470, "medroxyprogesterone": 6691, "metformin": 6809, "methadone": 6813,
    "methylphenidate": 6901, "metoprolol": 6918, "modafinil": 30125, "montelukast": 88249,
    "naproxen": 7258, "nicotine": 7407, "nitrofurantoin": 7454, "olanzapine": 61381,
    "omeprazole": 7646, "ondansetron": 26225, "oxazepam": 7781, "paroxetine": 32937,
    "pravastatin": 42463, "prednisone": 8640, "quetiapine": 51272, "risperidone": 35636,
    "ropinirole": 72302, "sertraline": 36437, "simvastatin": 36567, "sumatriptan": 37418,
    "topiramate": 38404, "tramadol": 10689, "trazodone": 10737, "triamcinolone": 10759,
    "venlafaxine": 39786, "warfarin": 11289, "zolpidem": 39993,
}  # fmt: skip


def _codes(icd9: str = "", drugs: str = "", cpt: str = "", procedures: str = "") -> list[list[str]]:
    """One list for each kind of record, the commonest code first. `*` takes a whole family."""
    kinds = [
        [f"ICD9CM:{code}" for code in icd9.split()],
        [f"RxNorm:{DRUGS.get(drug, drug)}" for drug in drugs.split()],
        [canonical("CPT4", code) for code in cpt.split()],
        [canonical("ICD9Proc", code) for code in procedures.split()],
    ]
    return [kind for kind in kinds if kind]


@dataclass(frozen=True)
class DemoCondition:
    codes: list[list[str]]
    share: float
    """Of the patients who can have it, at average age and distress."""
    episodes: float = 3
    """Visits at which it is recorded, on average, over the seven years."""
    distress: float = 0
    age: float = 0
    """Log odds of having it, per standard deviation of distress and of age."""
    women_only: bool = False
    risk: float = 0
    """Log odds of the outcome."""
    seeds: int = 2


# The code lists are those of the paper's Appendix B, less two local codes.
CONCEPTS = {
    "insomnia": DemoCondition(
        _codes("780.52 780.50", "zolpidem trazodone"), 0.22, 7, distress=0.5, risk=1.0, seeds=1
    ),
    "anxiety": DemoCondition(
        _codes(
            "300.02 300.00 300.01 799.2 300.3",
            "lorazepam clonazepam alprazolam diazepam oxazepam clorazepate",
        ),
        0.33, 8, distress=0.7, risk=1.1, seeds=1,
    ),
    "gender-female": DemoCondition(
        _codes(
            "V72.31 V76.12 V76.2 V22.1 626.2 616.10 V22.2 V22.0 626.0 626.4 V24.2 V27.0 650 620.2 "
            "625.9 626.8 627.2 627.1 218.9 V76.10 V76.11 793.80 795.00 616.0 625.3 648.93 V16.3 "
            "V10.3 174.9 622.1 628.9 659.63 795.0 721.0",
            "levonorgestrel estradiol medroxyprogesterone estrogens 214558 214559 384410 324044",
            "88175 77057 81025 76830 88142 76805 76092 88174 88141 76801 76817 76811 76815 76816 "
            "76819 59025 59400 59409 59051 58100 76645 76090 76091 82105 82670 84146",
            "75.69 75.34",
        ),
        0.9, 7, women_only=True, risk=-0.5,
    ),
    "older-age": DemoCondition(
        _codes(
            "715.90 V76.51 733.00 715.96 715.16 788.41 600.00 788.30 715.95 715.91 627.1",
            cpt="45378 45380 45385",
        ),
        0.18, 6, age=2.2, risk=-0.7,
    ),
    "hospital-ed": DemoCondition(
        _codes(
            cpt="99284 99232 99283 99285 99231 99233 99223 99222 99238 99282 99239 99253 99254 "
            "99281 99221 99219 99218 99252"
        ),
        0.3, 7, distress=0.5, risk=0.9,
    ),
    "addiction": DemoCondition(
        _codes(
            "305.1 305.00 303.90 304.00 305.90 V15.82 304.90 291.81",
            "nicotine methadone",
            "80100 80101 82055",
        ),
        0.17, 7, distress=0.5, risk=1.2,
    ),
    "overweight": DemoCondition(
        _codes("278.00 783.1 278.01", cpt="97802 97803"), 0.22, 6, age=0.2, risk=0.4
    ),
}  # fmt: skip

# Alike in name, family or company to a concept, and no part of it: (concept, condition).
LOOK_ALIKES = [
    ("insomnia", DemoCondition(_codes("780.57 780.54 327.23 780.53", "modafinil", "95810"), 0.06)),
    ("insomnia", DemoCondition(_codes("333.94 780.79 780.58", "ropinirole"), 0.05)),
    (
        "anxiety",
        DemoCondition(_codes("300.4 309.0 309.81 300.11", cpt="90853 90806"), 0.12, risk=0.2),
    ),
    ("anxiety", DemoCondition(_codes("785.1 786.5*", "metoprolol", "93000"), 0.1)),
    (
        "overweight",
        DemoCondition(_codes("250.0* 250.6*", "metformin glyburide", "82962 83036"), 0.08),
    ),
    ("overweight", DemoCondition(_codes("272*", "simvastatin atorvastatin pravastatin"), 0.15, 5)),
    ("overweight", DemoCondition(_codes("783.21 783.22 783.0"), 0.03)),
    ("addiction", DemoCondition(_codes("070.5* 571*", cpt="80076"), 0.03)),
]

EVERYDAY = [
    DemoCondition(_codes("V70.0 V04.81", cpt="99213 99214 99212 36415 85025 80053"), 0.97, 9),
    DemoCondition(_codes("401* 403*", "lisinopril hydrochlorothiazide amlodipine"), 0.25, 6, age=1),
    DemoCondition(_codes("410* 414* 427* 428*", "warfarin furosemide", "93306"), 0.1, 8, age=1.2),
    DemoCondition(_codes("493* 491*", "albuterol fluticasone montelukast", "94010"), 0.14, 5),
    DemoCondition(_codes("461* 465* 466* 473* 482*", "amoxicillin azithromycin", "71020"), 0.4),
    DemoCondition(_codes("477* 995.2*", "loratadine"), 0.16),
    DemoCondition(_codes("530* 535* 536*", "omeprazole", "43239"), 0.22, 4, age=0.4),
    DemoCondition(_codes("787* 789* 564*", "ondansetron", "74177"), 0.3, 4, distress=0.2),
    DemoCondition(_codes("724* 722*", "cyclobenzaprine tramadol gabapentin", "97110"), 0.3, 5),
    DemoCondition(_codes("719* 726* 727* 729*", "ibuprofen naproxen", "20610"), 0.35, 4),
    DemoCondition(_codes("346* 339* 784.0", "sumatriptan topiramate", "70551"), 0.18, 4),
    DemoCondition(_codes("345*", "levetiracetam clobazam", "95816"), 0.04, 7),
    DemoCondition(_codes("244* 242* 241*", "levothyroxine", "84443"), 0.12, 5, age=0.4),
    DemoCondition(_codes("599* 595* 592*", "ciprofloxacin nitrofurantoin", "81001"), 0.2),
    DemoCondition(_codes("692* 706* 709* 682*", "triamcinolone prednisone", "11100"), 0.3),
    DemoCondition(_codes("367* 372* 366* 365*", cpt="92014"), 0.25, age=0.5),
    DemoCondition(_codes("380* 381* 382* 389*", cpt="92557"), 0.18),
    DemoCondition(_codes("280* 285* 276* 268*", cpt="82728"), 0.18),
    DemoCondition(_codes("845* 847* 813* 824* 924*", cpt="73610"), 0.22),
    DemoCondition(_codes("314*", "methylphenidate"), 0.05, 5, age=-0.6),
]

DEPRESSION = DemoCondition(_codes("311 296.3* 296.2*"), 0.92, 4)
PSYCHOSIS = DemoCondition(
    _codes("296.80 295.3* 295.70 296.5*", "haloperidol"), 0.04, 8, distress=0.8
)
(ANTIDEPRESSANTS,) = _codes(
    drugs="sertraline citalopram fluoxetine bupropion escitalopram venlafaxine paroxetine"
)
(ANTIPSYCHOTICS,) = _codes(drugs="quetiapine aripiprazole risperidone olanzapine")
