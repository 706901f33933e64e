"""Ordinary traffic must flatter neither the audited precision nor the test scores, nor raise a false alarm."""

import unicodedata

import pytest

from tests import toy

LATE, REFUND, _ = toy.CUES


def audit(shop, dataset, count):
    shop.decide({dataset.rows[key].text: LATE for key in dataset.traffic.to_audit[:count]}, "audit")
    shop.prepare()
    return {each["version"]: each["audit"] for each in shop.in_service["versions"]}


def test_requests_that_outlive_the_log_for_their_feedback_are_no_audits(shop):
    for text, label in toy.rows(60):  # the mistakes of version 1, which the source has taken in since
        shop.feedback(shop.request(text, "다른 유형"), label)
    shop.prepare()
    shop.rotate()
    for text in toy.gibberish(40):
        shop.request(text, LATE, version="2")
    audits = audit(shop, shop.prepare(), 20)
    assert {version: each["answers"] for version, each in audits.items()} == {"2": 20}


def test_familiar_requests_do_not_stand_in_for_those_that_nobody_was_asked_about(shop):
    """Half of the requests are the source's texts, and right. The others are wrong."""
    known, unknown = toy.rows(150) * 2, toy.gibberish(300)

    def serve(start, version):
        for number in range(start, start + 100):
            shop.request(*known[number], version=version)
            shop.request(unknown[number], REFUND, version=version)

    serve(0, "1")
    dataset = shop.prepare()
    serve(100, "1")  # while the sheet is out
    serve(200, "2")
    audits = audit(shop, dataset, 80)
    assert audits["1"]["precision"] == pytest.approx(0.5, abs=0.08)
    assert audits["2"]["answers"] == 0


def test_a_flood_of_near_copies_of_a_test_row_is_not_trained_on(shop):
    test_row = next(row for row in shop.prepare().rows.values() if row.split == "test")
    for number in range(40):
        shop.feedback(shop.request(f"{test_row.text} {number}", LATE), test_row.label)
    assert not any(shop.labels().values())
    assert "template" not in shop.warnings


def test_feedback_names_a_class_as_the_source_may(shop):
    toy.write_csv(shop.root / "문의.csv", [*toy.rows(150), ("일번 유형", "1")])
    spellings = {
        "맥에서 씀": unicodedata.normalize("NFD", LATE),
        "복사해 옴": f"{LATE}\u200b",
        "판다스": "1.0",
    }
    for text, label in spellings.items():
        shop.feedback(shop.request(text, REFUND), label)
    assert shop.labels() == {"맥에서 씀": LATE, "복사해 옴": LATE, "판다스": "1"}
