"""Model-labelled: ten conditions of intensive care, with their diagnoses and the drugs for them.

The lists were written before anything was measured on them, and nothing is tuned on them. A drug
order belongs if one of its words begins with a listed ingredient or brand.
"""

from typing import NamedTuple


class Condition(NamedTuple):
    icd9: str
    icd10: str
    drugs: str


CONDITIONS = {
    "diabetes": Condition(
        "249* 250*",
        "E08* E09* E10* E11* E13*",
        "insulin lispro aspart glargine detemir glulisine humalog novolog lantus levemir humulin "
        "novolin apidra metformin glucophage glipizide glucotrol glyburide glimepiride amaryl "
        "sitagliptin januvia pioglitazone actos",
    ),
    "heart failure": Condition(
        "428* 398.91 402.01 402.11 402.91 404.01 404.03 404.11 404.13 404.91 404.93",
        "I50* I09.81 I11.0 I13.0 I13.2",
        "furosemide lasix bumetanide bumex torsemide demadex metolazone zaroxolyn spironolactone "
        "aldactone carvedilol coreg milrinone primacor dobutamine dobutrex nesiritide",
    ),
    "atrial fibrillation": Condition(
        "427.3*",
        "I48*",
        "amiodarone cordarone nexterone pacerone diltiazem cardizem digoxin lanoxin sotalol "
        "betapace dronedarone multaq flecainide dofetilide tikosyn",
    ),
    "asthma or COPD": Condition(
        "491* 492* 493* 496",
        "J41* J42 J43* J44* J45*",
        "albuterol ventolin proventil proair levalbuterol xopenex ipratropium atrovent duoneb "
        "combivent tiotropium spiriva budesonide pulmicort symbicort salmeterol advair formoterol "
        "arformoterol brovana montelukast singulair theophylline",
    ),
    "seizures": Condition(
        "345* 780.3*",
        "G40* R56*",
        "levetiracetam keppra phenytoin dilantin fosphenytoin cerebyx valpro divalproex depakote "
        "depacon lacosamide vimpat carbamazepine tegretol lamotrigine lamictal phenobarbital "
        "topiramate topamax",
    ),
    "hypothyroidism": Condition(
        "243 244*",
        "E00* E01* E02 E03* E89.0",
        "levothyroxine synthroid levoxyl levothroid liothyronine cytomel",
    ),
    "hyperlipidemia": Condition(
        "272.0 272.1 272.2 272.3 272.4",
        "E78.0* E78.1 E78.2 E78.3 E78.4* E78.5",
        "atorvastatin lipitor simvastatin zocor pravastatin pravachol rosuvastatin crestor "
        "lovastatin mevacor ezetimibe zetia fenofibrate tricor gemfibrozil lopid",
    ),
    "shock": Condition(
        "785.5*",
        "R57* R65.21",
        "norepinephrine levophed vasopressin pitressin phenylephrine neosynephrine synephrine "
        "dopamine epinephrine adrenalin",
    ),
    "coronary disease": Condition(
        "410* 411* 412 413* 414*",
        "I20* I21* I22* I23* I24* I25*",
        "nitroglycerin nitrostat tridil isosorbide imdur clopidogrel plavix ticagrelor brilinta "
        "prasugrel effient eptifibatide integrilin ranolazine ranexa",
    ),
    "psychosis or delirium": Condition(
        "293.0 293.1 295* 297* 298*",
        "F05 F20* F22 F23 F25* F28 F29",
        "haloperidol haldol quetiapine seroquel olanzapine zyprexa risperidone risperdal "
        "ziprasidone geodon aripiprazole abilify",
    ),
}
