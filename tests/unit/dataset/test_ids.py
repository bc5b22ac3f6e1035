from phenotype_lib.dataset import all_patient_ids
from phenotype_lib.maintenance.cleanup import clean_up
from tests.support.events import Loader


def test_an_id_is_known_however_its_patient_left(workspace, tmp_path):
    def rows(*ids):
        return "patient_id,system,code\n" + "".join(f"{id},dx,a\n" for id in ids)

    load = Loader(workspace, tmp_path)
    load(rows("replaced", "stays"))
    load(rows("stays", "deleted", "merged"), max_drop=1)
    load(delete=load.write("delete.csv", "patient_id\ndeleted\n"))
    load(merge=load.write("merge.csv", "patient_id,merged_into\nmerged,stays\n"))
    for _ in range(3):
        known = {id for ids in all_patient_ids(workspace) for id in ids}
        assert known == {"replaced", "stays", "deleted", "merged"}
        clean_up(workspace, user="ann")
