"""What an evaluation report says, and that it does not mislead."""

import html
import re
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from matplotlib.colors import to_hex

import faceproof
from faceproof import metrics
from faceproof.errors import InputError
from faceproof.report import Plot, Table, distribution_plot
from faceproof.tables.write import write_csv

SCORES = st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=30)


def ladder(detector="d", shift=0):
    """Bona fide 0 to 99; `easy` is all above them, and `hard` overlaps their top fifth."""
    parts = ("bonafide", "", 0), ("attack", "easy", 200 + shift), ("attack", "hard", 80 + shift)
    return [
        [detector, label, species, score, "test", f"{score}.jpg"]
        for label, species, start in parts
        for score in range(start, start + 100)
    ]


@pytest.fixture
def saved(tmp_path):
    def save(rows, name="scores.csv"):
        write_csv(tmp_path / name, ["detector", "label", "species", "score", "split", "path"], rows)
        return tmp_path / name

    return save


@pytest.fixture
def report(tmp_path):
    return tmp_path / "report.html"


def text_of(page):
    body = re.sub(r"<style>.*?</style>|<[^>]+>", " ", page.html(), flags=re.DOTALL)
    return " ".join(html.unescape(body).split())


def blocks_of(evaluation):
    sections = evaluation.page.sections
    return {b.title: b for section in sections for b in section.blocks if not isinstance(b, str)}


def test_it_opens_with_the_finding_then_says_what_was_tested_and_when(saved):
    options = {"at": "apcer=5%", "where": {"split": "test"}, "like_bob": True, "title": "Gate 4"}
    text = text_of(faceproof.eval(saved(ladder()), **options).page)
    parts = [
        "Gate 4 d missed 5% (95% interval:",
        "of attacks of its hardest species, hard, and flagged 15%",
        "100 bona fide samples and 200 attacks of 2 species",
        "--at apcer=5% --like-bob",
        "--where split=test",
        date.today().isoformat(),
        "APCER Attack presentation classification error rate",
        "Summary",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert text.count("Bona fide presentation classification error rate") == 1
    assert "MMPMR" not in text


def test_the_summarys_curve_is_the_worst_species_as_in_its_table(saved, report):
    evaluation = faceproof.eval(saved(ladder()), report=report)
    apcer, passed = blocks_of(evaluation)["ROC: Attack detection"].series["d"].get_data()
    assert evaluation.results[0].bpcer10 == 0.1
    assert 100 - passed[apcer <= 10].max() == pytest.approx(10)


@given(SCORES, st.lists(SCORES, min_size=1, max_size=3))
def test_the_worst_species_curve_gives_each_operating_point(bonafide, species):
    curve = metrics.worst_species_curve(bonafide, species)
    for target in (0, 0.1, 0.5):
        worst = max(metrics.bpcer_at_apcer(bonafide, scores, target) for scores in species)
        assert curve.bpcer[curve.apcer <= target].min() == worst


def test_under_dev_the_summary_leads_with_its_thresholds_and_marks_the_rest(saved):
    test, dev = saved(ladder(shift=-10)), saved(ladder(), "dev.csv")
    evaluation = faceproof.eval(test, dev=dev, at="apcer=5%")
    honest, caution, tuned = evaluation.page.sections[0].blocks
    assert (honest.rows[0][2].value, honest.rows[0][3].value) == (0.15, 0.15)
    assert "dev.csv" in honest.note
    assert "tuned on the test scores" in caution
    assert "tuned on the test scores" in tuned.note
    assert not evaluation.page.warnings
    assert "are the test scores" in faceproof.eval(test, dev=test).page.warnings[0]


def test_every_warning_of_the_terminal_is_on_the_page(saved, report, tmp_path, caplog):
    (tmp_path / "bob.txt").write_text("a a f 0.9\na b f 0.1\nb b f 0.2\nb a f 0.8\n")
    files = [tmp_path / "bob.txt", saved(ladder(shift=-500))]
    text = text_of(faceproof.eval(files, report=report, thumbnails=tmp_path).page)
    for expected in ("read as impostors", "far under 0.5", "20 of 20 thumbnails are missing"):
        [message] = [message for message in caplog.messages if expected in message]
        assert message in text


def test_a_species_keeps_its_colour_in_every_plot(saved, report):
    rows = ladder("a") + [row for row in ladder("b") if row[2] != "easy"]
    blocks = blocks_of(faceproof.eval(saved(rows), report=report))
    plots = [block for block in blocks.values() if isinstance(block, Plot)]
    colours = [
        tuple(artist.get_edgecolor()) if hasattr(artist, "get_edgecolor") else artist.get_color()
        for plot in plots
        if (artist := plot.series.get("hard"))
    ]
    assert len(colours) == 3
    assert len(set(map(to_hex, colours))) == 1
    lines = blocks["DET by species: a"].series
    assert lines["easy"].get_color() != lines["hard"].get_color()


def test_pyeer_errors_name_the_file_of_each_line(tmp_path, report):
    files = {"genuine": tmp_path / "true.txt", "impostor": tmp_path / "false.txt"}
    files["genuine"].write_text("0.9\n0.8\n0.1\n")
    files["impostor"].write_text("0.7\n0.2\n0.3\n")
    table = blocks_of(faceproof.eval(**files, threshold=0.5, report=report))["Worst errors: true"]
    assert table.rows == [
        ["genuine rejected", 0.1, str(files["genuine"]), "3"],
        ["impostor accepted", 0.7, str(files["impostor"]), "1"],
    ]


def test_thresholds_are_short_and_in_the_files_units(saved):
    rows = [["d", "bonafide", "", 0.04, "", ""], ["d", "attack", "", 0.042, "", ""]]
    assert not re.search(r"0\.\d{7}", text_of(faceproof.eval(saved(rows)).page))
    assert faceproof.eval(saved(rows)).results[0].decision.rounded_threshold == 0.041
    given = faceproof.eval(saved(rows), threshold=0.04, high_is="bonafide", like_bob=True)
    assert given.results[0].decision.rounded_threshold == 0.04


@given(SCORES, st.floats(0, 0.9))
def test_a_rounded_threshold_flags_the_same_scores(scores, target):
    scores = np.sort(scores)
    for exact in (metrics.threshold_at_bpcer(scores, target), scores[0]):
        assert ((scores >= metrics.round_threshold(exact, scores)) == (scores >= exact)).all()


def test_detectors_stand_side_by_side_for_each_species(saved):
    rows = ladder("a") + [row for row in ladder("b", shift=-20) if row[2] != "easy"]
    blocks = blocks_of(faceproof.eval(saved(rows), threshold=90))
    found = [
        [(name, *(cell and cell.value for cell in cells)) for name, *cells in table.rows]
        for table in (blocks[f"Attack detection: {rate} by species"] for rate in ("APCER", "D-EER"))
    ]
    assert found[0] == [("easy", 0, None), ("hard", 0.1, 0.3), ("Bona fide (BPCER)", 0.1, 0.1)]
    assert found[1] == [("easy", 0, None), ("hard", 0.1, 0.2)]


@pytest.mark.parametrize(("size", "failures"), [(3, 1), (200, 1), (200, 60)])
def test_a_placeholder_score_does_not_collapse_the_histogram(size, failures):
    honest = [*np.linspace(0, 0.4, size), *[-9999] * failures]
    plot = distribution_plot("", {"bona fide": honest, "attack": np.linspace(0.6, 1, size)}, 0.5)
    assert plot.series["attack"].get_data().edges[[0, -1]].tolist() == [0, 1]
    assert f"not drawn: {failures} (-9999)" in plot.note


def test_a_small_class_far_from_a_tight_one_is_drawn():
    groups = {"bona fide": np.linspace(0.007, 0.013, 5000), "attack": np.linspace(0.98, 1, 6)}
    assert distribution_plot("", groups).note == ""


@pytest.mark.parametrize("score", [0.0, 0.5, 1e12])
def test_nearly_equal_scores_get_a_report(saved, report, score):
    rows = [
        ["d", "bonafide", "", score, "", ""],
        ["d", "attack", "", np.nextafter(score, 2e12), "", ""],
    ]
    faceproof.eval(saved(rows), report=report)
    assert "d missed 0%" in report.read_text("utf-8")


def test_only_earlier_outputs_are_replaced(saved, report, tmp_path, face_files):
    scores, out = saved([row for row in ladder() if row[2] != "easy"]), tmp_path / "out"
    with pytest.raises(InputError, match="print that from a browser"):
        faceproof.eval(scores, report=tmp_path / "report.pdf")
    report.write_text("<h1>My notes</h1>")
    with pytest.raises(InputError, match="is not a faceproof report"):
        faceproof.eval(scores, report=report)
    report.write_text("<footer>Made by faceproof 0.1.0.</footer>")
    page = faceproof.eval(scores, report=report, export=out).page
    page.write_html(report)
    assert len(page.export(out)) == len(list(out.iterdir()))
    for name, own in (("scores-d.png", face_files[0]), ("attack-detection.csv", scores)):
        (out / name).write_bytes(own.read_bytes())
        with pytest.raises(InputError, match="is not an earlier export"):
            page.export(out)
        assert (out / name).read_bytes() == own.read_bytes()
        (out / name).unlink()


def test_markdown_and_latex_keep_text_as_text():
    cells = ["[1] a|b *c* <i>", "007"]
    table = Table("50% of #1", ["Name", "Code"], [cells])
    rendered = MarkdownIt().enable("table").render(table.markdown())
    assert [html.unescape(cell) for cell in re.findall("<td[^>]*>(.*)</td>", rendered)] == cells
    assert r"\caption{50\% of \#1}" in table.latex()
    assert r" {[}1{]} a\textbar{}b {*}c{*} " in table.latex()


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_data_frames_go_in_and_come_out(saved, library):
    module = pytest.importorskip(library)
    rows = [*ladder(), ["d", "attack", "hard", None, "test", ""]]
    columns = dict(
        zip(["detector", "label", "species", "score"], zip(*rows, strict=True), strict=False)
    )
    frame = getattr(module, "table" if library == "pyarrow" else "DataFrame")(columns)
    evaluation = faceproof.eval(frame, dev=frame, at="apcer=5%")
    [record], [from_file] = (
        evaluation.to_records(),
        faceproof.eval(saved(rows), at="apcer=5%").to_records(),
    )
    assert record | {"file": ""} == from_file | {"file": ""}
    table = evaluation.to_table(library, by_species=True)
    assert type(table) is type(frame)
    assert np.asarray(table["eer"]).tolist() == [0, 0.1]
    assert len(faceproof.eval([frame, frame]).results) == 2


def test_a_notebook_gets_a_part_of_a_page(saved):
    shown = faceproof.eval(saved(ladder("<b>")))._repr_html_()
    assert "&lt;b&gt; missed" in shown
    assert "<table" in shown
    assert not re.search(r"<html|<body|<meta|\bbody \{", shown)


def test_a_users_detector_stands_in_one_table_with_our_morph_model(tmp_path):
    rows = [
        f"{detector},{sample}"
        for detector in ("mine", "morph", "presentation")
        for sample in ("bonafide,,0.1", "attack,opencv,0.9", "attack,spliced,0.5")
    ]
    (tmp_path / "s.csv").write_text("\n".join(["detector,label,species,score", *rows]))
    results = faceproof.eval(tmp_path / "s.csv").results
    assert [result.terms for result in results] == ["morph", "morph", "presentation"]
