"""Downloads, from a server of the test's own."""

import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from phenotype_lib.vocabulary import download, load_vocabulary

RXNORM = "rxnorm/RxNorm_full_prescribe_current.zip"
GEMS = "medicare/coding/icd10/downloads/2018-icd-10-{}-general-equivalence-mappings.zip"


def rrf(width, *rows):
    return "".join("|".join(row.get(n, "") for n in range(width)) + "|\n" for row in rows)


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Writes an archive, and returns the option that fetches from its server."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    monkeypatch.setattr(SimpleHTTPRequestHandler, "log_message", lambda *_: None)

    def write(path, files):
        (file := tmp_path / "site" / path).parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(file, "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        return f"--mirror http://127.0.0.1:{server.server_port}"

    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield write
        server.shutdown()


def test_rxnorm_rolls_up_remapped_ids_and_nine_digit_ndcs(cli, publish):
    terms = [
        *(("1", "IN", "furosemide"), ("2", "SCDC", "furosemide 20 MG")),
        *(("3", "SCD", "furosemide 20 MG Oral Tablet"), ("4", "IN", "warfarin")),
    ]
    remaps = [("90", "3"), ("91", "3"), ("91", "4"), ("92", "92")]
    files = {
        "rrf/RXNCONSO.RRF": rrf(18, *({0: c, 11: "RXNORM", 12: t, 14: n} for c, t, n in terms)),
        "rrf/RXNREL.RRF": rrf(16, *({0: a, 4: b, 10: "RXNORM"} for a, b in ("12", "23"))),
        "rrf/RXNSAT.RRF": rrf(
            13, *({0: "3", 8: "NDC", 9: "RXNORM", 10: n} for n in ("00054429725", "51079007220"))
        ),
        "rrf/RXNCUI.RRF": rrf(5, *({0: old, 4: new} for old, new in remaps)),
        "scripts/mysql/rxnconso.ctl": "load",
    }
    mirror = publish(RXNORM, files)
    assert cli.json(f"vocab download rxnorm {mirror}")["changed"]
    assert not cli.json(f"vocab download rxnorm {mirror}")["changed"]
    known = ["RxNorm:90", "NDC:000544297", "NDC:51079-0072", "NDC:00054429725"]
    found = load_vocabulary(cli.workspace).ingredients(
        [*known, "RxNorm:91", "RxNorm:92", "NDC:000544298"]
    )
    assert found == {code: ["RxNorm:1"] for code in known}
    assert cli.json("vocab search lasix")["codes"][0]["code"] == "RxNorm:1"


def test_icd_is_added_whole_and_its_gems_replace_the_built_in_ones(cli, publish):
    order = f"00001 I219    1 {'AMI':60} Infarction of next year\n"
    publish(
        "files/zip/2031-code-descriptions-tabular-order.zip",
        {
            "Code Descriptions/icd10cm_order_2031.txt": order,
            "Code Descriptions/icd10cm_order_addenda_2031.txt": "Add: words",
        },
    )
    publish(
        "files/zip/2031-icd-10-pcs-codes-file.zip", {"icd10pcs_codes_2031.txt": "0016070 Bypass\n"}
    )
    mirror = publish(GEMS.format("cm"), {"2018_I10gem.txt": "I219    41090 10000\n"})
    command = f"vocab download icd --year 2031 {mirror}"
    assert "answered 404" in cli.error(command)
    assert len(cli.json("vocab list")["vocabularies"]) == 1
    publish(GEMS.format("pcs"), {"gem_i9pcs.txt": "0222  0016070 10000\n"})
    cli.json(command)
    vocabulary = load_vocabulary(cli.workspace)
    assert vocabulary.family_name("ICD10CM:I21.9") == "Infarction of next year"
    assert vocabulary.counterparts(["ICD10CM:I21.9", "ICD9Proc:02.22"]) == {
        "ICD10CM:I21.9": ["ICD9CM:410.90"],
        "ICD9Proc:02.22": ["ICD10PCS:0016070"],
    }


def test_what_is_no_release_is_refused(cli, publish, tmp_path, monkeypatch):
    command = f"vocab download rxnorm {publish(RXNORM, {'readme.txt': 'Moved'})}"
    assert "none of the expected files" in cli.error(command)
    (tmp_path / "site" / RXNORM).write_text("<html>Sign in</html>")
    assert "not a whole zip" in cli.error(command)
    monkeypatch.setattr(download, "MAX_BYTES", 10)
    assert "no release does" in cli.error(command)
    assert len(cli.json("vocab list")["vocabularies"]) == 1
