import csv

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from faceproof.datasets.manifest import read_manifest, write_manifest
from faceproof.datasets.scores import Reading, read_score_lists, read_scores
from faceproof.errors import InputError
from faceproof.tables.dataframes import rows_to_table

CLEAN = "label,score,species\nbonafide,0.25,\nattack,-1.5,pâte à modeler\nattack,1234.5,print\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 tabs": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "semicolons": SEMICOLONS.encode(),
    "sep line": f"sep=;\n{SEMICOLONS}".encode(),
    "thousands": SEMICOLONS.replace("1234", "1.234").encode(),
    "title": f"Score by label,,\n\n{CLEAN},,\n".encode(),
    "typed": CLEAN.title().replace("Bonafide", "Bona Fide").replace(",", " , ").encode(),
    "header again": f"{CLEAN}label,score,species\n# the end\n".encode(),
    "windows": CLEAN.encode("cp1252"),
    "comma in a name": SEMICOLONS.replace("species", "species;who, where").encode(),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "minus sign": CLEAN.replace("-", "\u2212").replace("0.25,", "25%").encode(),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def labelled(rows):
    return [(rows.labels[index], score) for index, score in enumerate(rows.scores.tolist())]


@pytest.mark.parametrize("name", SAVED)
def test_scores_as_spreadsheets_save_them(saved, name):
    [rows] = read_scores(saved(SAVED[name]))
    assert labelled(rows) == [("bonafide", 0.25), ("attack", -1.5), ("attack", 1234.5)]
    assert rows.column("species")[1].lower() == "pâte à modeler"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label,score\nattack,1\nattack,NaN\n", "line 3: score 'NaN'"),
        ("Title\nlabel,score\nattack,inf\n", "line 3: score 'inf'"),
        ("label,value\nattack,1\n", "no column 'score'.*label, value"),
        ("label,score,Score\nattack,1,2\n", "more than one column"),
        ("label,score\n1,0.5\n0,0.1\n", "line 2.*--bonafide-label"),
        ("label,score\nattack,0,5\n", "line 2: expected 2 cells, found 3"),
        ("label,score\nattack,1\nattack\n", "line 3: expected 2 cells, found 1"),
        ("label;score\nattack;0,5\nattack;0.5\n", "line 2.*comma.*line 3"),
        ("label;score\nattack;1,234\nattack;987\n", "line 2.*thousands"),
        (
            'label,score,note\nattack,1,"a\nattack,2,b\nattack,3,c\n',
            "line 2: a quote is not closed",
        ),
        ("label,score\n", "no rows"),
        ("0.5\n0.7\n", "--genuine"),
        ("PK\x03\x04", "save the table as CSV"),
    ],
)
def test_a_bad_score_file_names_the_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_scores(saved(text))


@pytest.mark.parametrize(
    ("text", "expected_format", "other"),
    [
        ("1 9\n-1 2\n", "bob-measure", "attack"),
        ("claimed_id,test_label,is_bonafide,attack_type,score\na,x,True,,9\na,y,False,p,2\n",
         "bob-pad", "attack"),
        ("bio_ref_subject_id,probe_subject_id,probe_attack_type,score\na,a,,9\na,b,,2\n",
         "bob-bio", "impostor"),
        ("bio_ref_subject_id,probe_subject_id,probe_attack_type,score\na,a,,9\na,a,mask,2\n",
         "bob-bio", "attack"),
        ("a a x 9\na b y 2\n", "bob-bio", "impostor"),
        ("a m a x 9\na m attack/print y 2\n", "bob-bio", "attack"),
        ("image_path,label,prediction_score\nx, bonafide,9\ny, attack,2\n", "smdd", "attack"),
        ("image_path,label,prediction_score\nx,1,9\ny,0,2\n", "smdd", "attack"),
        ("label,score\ngenuine,9\nimpostor,2\n", "table", "impostor"),
    ],
)  # fmt: skip
def test_other_tools_files_keep_their_polarity(saved, text, expected_format, other):
    [rows] = read_scores(saved(text))
    assert rows.format == expected_format
    assert labelled(rows) == [("bonafide", -9), (other, -2)]


def test_pyeer_files_hold_the_score_last(saved):
    rows = read_score_lists(saved("a b 9\n", "true.txt"), saved("2\n3\n", "false.txt"))
    assert labelled(rows) == [("bonafide", -9), ("impostor", -2), ("impostor", -3)]


def test_any_columns_and_labels_can_be_named(saved):
    reading = Reading(label_column="y", score_column="p", bonafide_label="0")
    [rows] = read_scores(saved("y,p\n0.0,1\n1.0,2\n"), reading)
    assert labelled(rows) == [("bonafide", 1), ("attack", 2)]


def test_nan_is_bobs_word_for_a_non_response(saved):
    [rows] = read_scores(saved("1 nan\n-1 2\n"))
    assert np.isnan(rows.scores).tolist() == [True, False]


def test_detectors_and_models_are_kept_apart(saved):
    text = "label,score,detector,model\n" + "".join(
        f"attack,1,{pair}\n" for pair in ("a,1", "a,1", "A,1", "a,2", "b,3", "b,")
    )
    found = [(rows.detector, rows.model, rows.scores.size) for rows in read_scores(saved(text))]
    assert found == [("a", "1", 3), ("a", "2", 1), ("b", "3", 2)]


def test_parquet_reads_like_csv(tmp_path):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = pa.table({"label": ["bonafide", "attack", "attack"], "score": [-1e-7, 0.1 + 0.2, None]})
    pq.write_table(table, tmp_path / "scores.parquet")
    [rows] = read_scores(tmp_path / "scores.parquet")
    np.testing.assert_array_equal(rows.scores, [-1e-7, 0.1 + 0.2, np.nan])


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_table_in_memory_reads_like_csv(library):
    pytest.importorskip(library)
    records = [
        {"path": "=a.jpg", "label": "bonafide", "score": 0.1 + 0.2, "subject": "001"},
        {"path": "b.jpg", "label": "attack", "score": None, "species": "print"},
    ]
    table = rows_to_table(records, library)
    assert type(table).__module__.startswith(library)
    [rows] = read_scores(table)
    np.testing.assert_array_equal(rows.scores, [0.1 + 0.2, np.nan])
    assert [rows.column("species")[0], rows.column("species")[1]] == ["", "print"]
    first, second = read_manifest(table)
    assert (str(first.path), first.get("subject"), second.get("subject")) == ("=a.jpg", "001", "")


@pytest.mark.parametrize("name", ["Søren", "Müller", "Peña", "Åse Ærø"])
@pytest.mark.parametrize("plain_rows", [0, 20_000])
def test_a_manifest_that_windows_saved_finds_its_files(saved, name, plain_rows):
    picture = saved(b"", f"{name}.jpg")
    text = "path,label\r\n" + "a.jpg,attack\r\n" * plain_rows + f"{name}.jpg,bonafide\r\n"
    assert read_manifest(saved(text.encode("cp1252")))[-1].path == picture


@pytest.mark.parametrize("names", [("Jos\xe9", "Jose\u0301"), ("Jose\u0301", "Jos\xe9")])
def test_an_accent_as_macos_spells_it_finds_its_file(saved, names):
    on_disk, listed = names
    picture = saved(b"", on_disk)
    [sample] = read_manifest(saved(f"path,label,depth\n{listed},attack,{listed}\n".encode()))
    assert sample.path.samefile(picture) and sample.file("depth").samefile(picture)


def test_a_code_page_that_is_misread_is_named_as_the_cause(saved):
    saved(b"", "Ł.jpg")
    with pytest.raises(InputError, match=r"line 2: .*encoding is the likely cause.*UTF-8"):
        read_manifest(saved("path,label\nŁ.jpg,attack\n".encode("cp1250")))


def test_a_manifest_as_a_spreadsheet_saves_it(saved, tmp_path):
    text = "My set;;;;;\nPath;Label;Subject;Split;Place;\nin\\a b.jpg; Bona Fide;001;Dev;Zürich;\n"
    [sample] = read_manifest(saved(text.encode("utf-8-sig")))
    assert sample.path == tmp_path / "in" / "a b.jpg"
    assert sample.columns == {
        "path": "in/a b.jpg", "label": "bonafide", "subject": "001", "split": "val",
        "Place": "Zürich",
    }  # fmt: skip


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label\na.jpg,1\n", "line 2: the label"),
        ("path,label\n,attack\n", "line 2: the path"),
        ("path,label,split\na.jpg,attack,tset\n", "line 2: the split"),
        ("path,species\na.jpg,print\n", "no column 'label'"),
        ("path,label\n", "no samples"),
    ],
)
def test_a_bad_manifest_names_the_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_manifest(saved(text))


@given(st.text() | st.text("'=+-@ \t\r\n1a\",;", max_size=8))
@example('=HYPERLINK("x")')
@example("'=1")
@example("-1.5")
@example("two lines,\nwith commas, in one cell")
def test_written_text_is_inert_and_reads_back(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    row = {"path": "a.jpg", "label": "attack", "note": text}
    write_manifest(path, list(row), [row])
    assert read_manifest(path)[0].columns == row
    with path.open(newline="", encoding="utf-8") as file:
        cell = next(csv.DictReader(file))["note"]
    if cell.lstrip().startswith(("=", "+", "-", "@")):
        assert float(cell) == float(text)


def test_the_test_sets_read_as_they_are(test_data):
    samples = read_manifest(test_data / "morphs" / "manifest.csv")
    assert (len(samples), samples[0].get("subject")) == (510, "001")
    assert all(sample.path.is_file() for sample in samples)
