"""The review page and the API docs, as an officer uses them."""

import csv
import hashlib
import io
import json
import re

import numpy as np
import pypdfium2
import pytest
from PIL import Image

import faceproof
from faceproof.examples import CLEAN, MORPH, TSHIRT
from tests.media.making import dg2, form, record_2005

from .browsing import visiting
from .serving import KEY, as_json, encoded, needs_matcher

NOTES = ("notes.txt", b"text")
PHONE = {"width": 390, "height": 800}
in_firefox_too = pytest.mark.parametrize("browser", ["chromium", "firefox-esr"], indirect=True)


def test_a_batch_opens_on_the_worst_and_shows_any_format(tab):
    name = "<img src=x onerror=alert(1)>.jp2"
    tab.add((name, encoded(Image.open(CLEAN.picture), "JPEG2000")), NOTES, MORPH.picture)
    tab.expect("#tally").to_have_text("1 attack, 1 not checked, 1 clear")
    tab.expect("#cases .file-name").to_have_text(["morph.jpg", "notes.txt", name])
    tab.expect("#verdict").to_have_text("Attack")
    tab.expect("#legend").to_be_visible()
    tab.page.uncheck("#marks")
    tab.expect("#pictures img:visible").to_have_class("plain")

    tab.page.click("#cases li:nth-child(2) button")
    tab.expect("#reason").to_contain_text("Choose another file")
    tab.expect("#retry").to_be_hidden()
    tab.expect("#retry-all").to_be_hidden()

    tab.page.click("#cases li:last-child button")
    tab.expect("#pictures .plain").to_have_js_property(
        "naturalWidth", Image.open(CLEAN.picture).width
    )
    tab.expect("#scope").to_contain_text("No reference was compared")
    tab.expect("#legend").to_be_hidden()
    tab.expect("#checks").not_to_contain_text("Printed or shown face")
    tab.expect("#checks .card:has-text('Print or screen') .verdict").to_have_text("Not looked for")
    quality = faceproof.check(CLEAN.picture).faces[0].quality
    tab.expect(".quality li").to_have_count(len(quality))


def test_a_poor_photo_lists_its_poor_measures_first(tab):
    tab.add(("dark.jpg", encoded(Image.open(CLEAN.picture).point(lambda v: v // 8), "JPEG")))
    tab.expect("#verdict").to_have_text("Inconclusive")
    tab.expect(".quality li:first-child").to_have_text(re.compile("Brightness.*Poor"))


def test_a_pdf_and_a_chip_show_their_photo(tab):
    morph = MORPH.picture.read_bytes()
    for file in [("form.pdf", form(morph)), ("chip.dg2", dg2(record_2005(morph)))]:
        tab.add(file)
        tab.expect("#verdict").to_have_text("Attack")
        tab.expect("#pictures .marked").to_be_visible()


def test_a_small_photo_on_a_scanned_page_is_enlarged(tab):
    page = Image.new("RGB", (1150, 1700), "white")
    page.paste(Image.open(MORPH.picture).resize((300, 300)), (800, 100))
    tab.add(("scan.jpg", encoded(page, "JPEG", quality=92)))
    tab.expect("#pictures figcaption").to_contain_text("enlarged")
    assert 400 < tab.page.locator("#pictures .plain").evaluate("img => img.naturalWidth") < 520


@in_firefox_too
def test_one_case_is_saved_and_printed_alone(tab, browser):
    tab.add(("someone-else.jpg", CLEAN.picture.read_bytes()), MORPH.picture)
    tab.page.fill("#officer", "Søren")
    tab.page.check("[value=attack]")
    tab.page.select_option("#species", "morph")
    tab.page.fill("#note", "Two <b>hairlines</b>")
    expected = faceproof.check(MORPH.picture)

    saved = json.loads(tab.download("#save-json").read_text("utf-8"))
    review = saved.pop("review")
    assert saved == as_json(expected) | {"path": "morph.jpg"}
    assert (review["decision"], review["officer"]) == ("attack", "Søren")

    html = tab.download("#save").read_text("utf-8")
    assert "<script" not in html and "<button" not in html
    reader = browser.new_page()
    reader.set_content(html)
    assert reader.locator("img:visible").count() == 2
    sheets = [reader.inner_text("body")]
    reader.context.close()
    if browser.browser_type.name == "chromium":
        [printed] = pypdfium2.PdfDocument(tab.page.pdf(format="A4"))
        sheets.append(printed.get_textpage().get_text_range())
    sha256 = hashlib.sha256(MORPH.picture.read_bytes()).hexdigest()
    facts = ["Attack", "Fraud: morphed photo", "Søren", "Two <b>hairlines</b>", sha256]
    for sheet in sheets:
        for fact in [*facts, *expected.models.values(), review["checked_at"][:4]]:
            assert fact in sheet
        assert "someone-else" not in sheet and "Remove" not in sheet


def test_decisions_by_keyboard_export_as_a_table_that_eval_reads(tab, tmp_path):
    clean = CLEAN.picture.read_bytes()
    tab.add(
        ("=Søren, 1.jpg", clean), ("missed.jpg", clean), ("later.jpg", clean), NOTES, MORPH.picture
    )
    tab.expect("#left").to_have_text("5 of 5 left to decide")
    for key in "2n3n1n2":
        tab.page.keyboard.press(key)
    tab.page.fill("#note", '+1 "seen"\nbefore')
    tab.expect("#left").to_have_text("1 of 5 left to decide")

    text = tab.download("#export").read_bytes()
    (tmp_path / "decisions.csv").write_bytes(text)
    rows = list(csv.DictReader(io.StringIO(text.decode("utf-8-sig"), newline="")))
    assert [row["label"] for row in rows] == ["attack", "bonafide", "attack", None, None]
    assert (rows[1]["path"], rows[2]["note"]) == ("'=Søren, 1.jpg", '\'+1 "seen"\nbefore')
    assert rows[3]["path"].startswith("# Cannot tell: notes.txt")
    [result] = faceproof.eval(tmp_path / "decisions.csv", threshold=0).to_dict()["results"]
    assert (result["bonafide"], result["attacks"]) == (1, 2)
    assert (result["decision"]["apcer_pooled"], result["decision"]["bpcer"]) == (0.5, 0)


@in_firefox_too
def test_a_slip_loses_nothing(tab):
    tab.add(CLEAN.picture, MORPH.picture)
    tab.page.keyboard.press("ArrowDown")
    tab.page.fill("#note", "kept")
    tab.page.dblclick("#remove")
    tab.expect("#cases .file-name").to_have_text(["morph.jpg"])
    tab.page.click("#undo")
    tab.expect("#note").to_have_value("kept")

    tab.page.once("dialog", lambda dialog: dialog.dismiss())
    tab.page.click("#clear")
    tab.expect("#cases li").to_have_count(2)
    tab.page.once("dialog", lambda dialog: dialog.accept())
    tab.page.click("#clear")
    tab.expect("#welcome").to_be_visible()
    tab.page.keyboard.press("Control+z")
    tab.expect("#cases li").to_have_count(2)

    tab.expect("header a").to_have_attribute("target", "_blank")
    with tab.page.expect_event("dialog") as asked:
        tab.page.evaluate("() => { setTimeout(() => location.reload()); }")
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()
    tab.expect("#cases li").to_have_count(2)


def test_an_attack_outlasts_a_wrong_file_and_a_clear_does_not(tab):
    tab.add(MORPH.picture, CLEAN.picture)
    for name, message in [("depth", "The depth map: not a"), ("reference", "cannot be used")]:
        tab.attach(name, NOTES)
        tab.expect("#verdict").to_have_text("Attack")
        tab.expect("#case").to_contain_text(message)
        tab.page.click(f"[data-input={name}] .remove")
        tab.expect("#attempt").to_be_hidden()

    tab.page.check("[value=attack]")
    tab.page.select_option("[name=kind]", "live")
    tab.expect("#earlier").to_contain_text("this photo was an Attack")
    tab.expect("#outdated").to_contain_text("Decide again")
    tab.expect("#left").to_have_text("2 of 2 left to decide")
    tab.page.focus("[name=kind]")
    tab.page.dispatch_event("#cases li:last-child button", "click")
    tab.expect("[name=kind]").to_have_value("")

    tab.attach("reference", NOTES)
    tab.expect("#verdict").to_have_text("Not checked")
    tab.page.click("#revert")
    tab.expect("#verdict").to_have_text("Clear")
    tab.page.click("#cases li:first-child button")
    tab.page.click("#restore")
    tab.expect("#verdict").to_have_text("Attack")
    tab.expect("[value=attack]").to_be_checked()


def test_a_lost_or_silent_connection_ends_and_all_are_retried_at_once(tab):
    tab.add(MORPH.picture)
    tab.break_connection("lost")
    tab.page.select_option("[name=kind]", "document")
    tab.expect("#attempt").to_contain_text("cannot be reached")
    tab.expect("#verdict").to_have_text("Attack")

    tab.break_connection("silent")
    tab.choose("#photos", CLEAN.picture)
    tab.page.click("#stop")
    tab.expect("#reason").to_have_text("The check was stopped.")
    tab.page.evaluate("async () => { (await import('./page/api.js')).settings.timeout = -14; }")
    tab.add(CLEAN.picture)
    tab.expect("#reason").to_contain_text("gave no answer")

    tab.break_connection(None)
    tab.page.evaluate("async () => { (await import('./page/api.js')).settings.timeout = 60; }")
    tab.page.click("text=Retry 3 failed")
    tab.expect("#tally").to_have_text("1 attack, 2 clear")


def test_a_drop_then_depth_with_messages_about_the_page(tab):
    tab.page.evaluate(
        """bytes => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], "live.jpg"));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        list(TSHIRT.picture.read_bytes()),
    )
    tab.expect("#kind").to_have_text("Checked as a document photo")
    grey = Image.fromarray(np.uint8(np.asarray(Image.open(TSHIRT.depth)) // 16))
    tab.attach("depth", ("grey.png", encoded(grey, "PNG")))
    tab.expect("#summary").to_contain_text("under “8-bit depth”")
    tab.expect("#summary").not_to_contain_text(re.compile("depth[-_]"))

    tab.attach("depth", TSHIRT.depth)
    tab.expect("#kind").to_contain_text("live capture")
    tab.expect("#verdict").to_have_text("Attack")
    assert tab.page.locator("path.measured").first.get_attribute("d").count("L") > 5
    tab.page.locator("[name=intrinsics]").press_sequentially("1,2")
    tab.page.press("[name=intrinsics]", "Enter")
    tab.expect("#attempt").to_contain_text("four positive numbers")
    tab.page.click("[data-input=depth] .remove")
    tab.expect("#kind").to_have_text("Checked as a document photo")
    tab.expect("#attempt").to_be_hidden()


@needs_matcher
def test_a_reference_has_its_own_answer(tab, face_files):
    tab.add(CLEAN.picture)
    tab.attach("reference", ("same.jpg", encoded(Image.open(CLEAN.picture).rotate(4), "JPEG")))
    tab.expect("#pictures figure").to_have_count(2)
    tab.expect("#checks .card:has-text('Photo and reference') .verdict").to_have_text("Same person")
    tab.expect("#scope").to_contain_text("The reference shows the same person")
    tab.attach("reference", face_files[1])
    tab.expect("#checks .card:has-text('Photo and reference') .verdict").to_have_text(
        "Another person"
    )
    tab.expect("#checks .card:has-text('Morphed photo')").not_to_contain_text("another person")


@needs_matcher
@in_firefox_too
def test_the_webcam_verifies_a_holder_by_photo_and_by_clip(tab):
    tab.add(CLEAN.picture)
    for button, name in [("#shoot", r"\.png$"), ("#film", r"\.webm$")]:
        tab.page.click("#verify")
        tab.expect("#camera-note").to_contain_text("inside the oval")
        track = tab.page.evaluate_handle("document.querySelector('video').srcObject.getTracks()[0]")
        tab.page.click(button)
        tab.expect("[data-input=capture] .chosen").to_have_text(re.compile(name))
        tab.wait()
        assert track.evaluate("track => track.readyState") == "ended"
        tab.expect("#pictures figcaption").to_have_text(["Photo", "Holder's selfie"])
        tab.expect("#checks .card:has-text('Photo and holder') .verdict").to_have_text(
            re.compile("Same (person|photo)")
        )
        # The fake webcam shows the document's own photo.
        tab.expect("#verdict").not_to_have_text("Clear")
    tab.page.click("#open-camera")
    tab.page.click("#shoot")
    tab.expect("#kind").to_have_text("Checked as a selfie")


def test_a_wrong_key_is_refused_at_once(browser, keyed):
    with visiting(browser, keyed) as tab:
        tab.add(CLEAN.picture)
        tab.expect("#reason").to_contain_text("Enter the API key")
        for key, fault in [("ключ", "Latin letters"), ("wrong", "is wrong"), ("   ", "no spaces")]:
            tab.page.fill("#key", key)
            tab.page.press("#key", "Enter")
            tab.expect("#key-fault").to_contain_text(fault)
        tab.page.fill("#key", f" {KEY} ")
        tab.page.press("#key", "Enter")
        tab.expect("#verdict").to_have_text("Attack")
        tab.expect("#key").to_be_hidden()
        tab.expect("#record").to_contain_text("profile.toml")


def test_a_phone_shows_everything_and_the_reference_is_few_tabs_away(browser, client):
    name = "application_2031_" * 8 + "end.txt"
    with visiting(browser, client, viewport=PHONE) as tab:
        tab.add(*[(name, b"text")] * 19, (name, MORPH.picture.read_bytes()))
        cut_off = tab.page.evaluate(
            """() => [...document.querySelectorAll("body *:not(svg *)")]
                .filter((node) => node.getBoundingClientRect().right > innerWidth
                    || node.scrollWidth > node.clientWidth + 1 && node.clientWidth)
                .map((node) => node.outerHTML.slice(0, 80))"""
        )
        assert not cut_off
        for _ in range(8):
            tab.page.keyboard.press("Tab")
        tab.expect("[data-input=reference] .choose").to_be_focused()


def test_api_docs_work_offline_and_can_run_a_check(browser, keyed):
    with visiting(browser, keyed, "/docs") as tab:
        page = tab.page
        page.click("button.authorize")
        page.locator(".auth-container input").press_sequentially(KEY)
        page.click(".modal-btn.authorize")
        tab.expect(".auth-container").to_contain_text("Authorized")
        page.click(".btn-done")
        page.click(".opblock-post .opblock-summary-control")
        page.click(".try-out__btn")
        page.set_input_files("[data-property-name=image] input[type=file]", TSHIRT.picture)
        page.set_input_files("[data-property-name=depth] input[type=file]", TSHIRT.depth)
        page.click(".execute")
        tab.expect(".live-responses-table").to_contain_text('"kind": "live"')
