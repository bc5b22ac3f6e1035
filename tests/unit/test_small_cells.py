from phenotype_lib.small_cells import EXACT, Gate


def test_small_counts_are_hidden_and_the_rest_rounded():
    shown = [Gate().count(n) for n in (0, 1, 10, 11, 24, 25, 1004)]
    assert shown == [0, None, None, 20, 20, 30, 1000]
    assert [EXACT.count(n) for n in (0, 1, 14)] == [0, 1, 14]


def test_a_share_hides_a_small_remainder():
    assert Gate().share(95, 100) is None
    assert Gate().share(5, 100) is None
    assert Gate().share(52, 103) == 0.5


def test_cover_gates_counts_at_any_depth_and_nothing_else():
    result = {"step": 3, "rows": [{"new_patients": 4, "auc": 0.7}], "events": {"CPT4": 12}}
    covered = {"step": 3, "rows": [{"new_patients": None, "auc": 0.7}], "events": {"CPT4": 20}}
    assert Gate().cover(result) == covered
