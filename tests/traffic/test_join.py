"""A data set's `traffic`, through the real prepare stage."""

import random
from datetime import timedelta

import numpy as np
import pytest

from pipeline.metrics.promise import PrecisionCheck
from pipeline.runtime.precision import PrecisionCurve
from pipeline.traffic.audits import audit_order, below_cutoff
from pipeline.traffic.log import Request
from tests import toy
from tests.traffic.support import START
from tests.webhook import listening

LATE, REFUND, PAYMENT = toy.CUES


def test_texts_join_once_and_change_nothing_of_the_source(shop):
    before = shop.prepare().rows
    assert "`traffic` names log, which is no folder" in shop.warnings
    for text in ["물건이 안 와요", "물건이 안와요", "물건이 안 와요", "", toy.rows(1)[0][0]]:
        shop.request(text, LATE)
    shop.settings["clean"] = {"mask_phones": True}
    shop.request("010-1234-5678로 전화 주세요", LATE)
    assert shop.labels() == {"물건이 안와요": None, "[PHONE]로 전화 주세요": None}
    assert before.items() <= shop.corrections_file.dataset.rows.items()


def test_feedback_labels_rows_for_training_only_and_a_reviewer_outranks_it(shop):
    ids = [shop.request("돈 돌려주세요", LATE) for _ in range(3)]
    for id_, label in zip(ids, (REFUND, REFUND, PAYMENT), strict=True):
        shop.feedback(id_, label)
    for _ in range(3):
        shop.feedback(ids[2], PAYMENT)
    known_text, known_label = toy.rows(1)[0]
    shop.feedback(shop.request(known_text, known_label), PAYMENT)
    assert shop.labels() == {"돈 돌려주세요": REFUND}

    dataset = shop.corrections_file.dataset
    [row] = [dataset.rows[key] for key in dataset.traffic.from_feedback]
    assert (row.split, dataset.reviewed.labelled, dataset.is_settled(row)) == ("train", [row.key], False)
    assert {row.label for row in dataset.rows.values() if row.text == known_text} == {known_label}
    assert shop.in_service["versions"][0]["audit"]["answers"] == 0

    shop.decide({"돈 돌려주세요": LATE})
    shop.feedback(ids[0], PAYMENT)
    assert shop.labels() == {"돈 돌려주세요": LATE}


def test_feedback_that_cannot_be_applied_is_listed_and_not_lost(shop):
    shop.feedback("nobody", LATE)
    shop.feedback(shop.request("탈퇴하고 싶어요", LATE), "탈퇴")
    shop.request("첫 번째 글", LATE, "0")
    shop.feedback(shop.request("두 번째 글", LATE, "0"), REFUND)
    assert set(shop.labels().values()) == {None}
    for expected in ("no such request: 'nobody'", "not applied yet: '탈퇴'", "several texts: '0'"):
        assert expected in shop.warnings
    shop.rotate()
    shop.settings["classes"] = ["탈퇴"]
    assert shop.labels() == {"탈퇴하고 싶어요": "탈퇴"}


def test_decided_rows_and_audits_outlive_the_log(shop):
    shop.feedback(shop.request("돈 돌려주세요", LATE, needs_review=True), REFUND)
    shop.request("물건이 안 와요", LATE)
    for text in ("청구가 두 번 됐어요", "아무도 안 본 글"):
        shop.request(text, LATE, needs_review=True)
    shop.prepare()
    shop.decide({"물건이 안 와요": LATE}, "audit")
    shop.prepare()
    shop.rotate()
    shop.decide({"청구가 두 번 됐어요": PAYMENT})
    assert shop.labels() == {"돈 돌려주세요": REFUND, "물건이 안 와요": LATE, "청구가 두 번 됐어요": PAYMENT}
    [version] = shop.in_service["versions"]
    assert (version["requests"], version["audit"]["answers"], version["audit"]["precision"]) == (0, 1, 1)
    # It was drawn from the automated requests, so it is no fair sample.
    assert shop.corrections_file.dataset.reviewed.audited == []


def test_requests_that_the_source_has_too_are_audited_on_its_rows(shop):
    texts = ["물건이 안 와요", "돈 돌려주세요"]
    toy.write_csv(shop.root / "문의.csv", [*toy.rows(150), *((text, "") for text in texts)])
    for text in texts:
        shop.request(text, LATE)
    dataset = shop.prepare()
    assert dataset.traffic.added == []
    assert sorted(dataset.rows[key].text for key in dataset.traffic.to_audit) == sorted(texts)
    shop.decide(dict(zip(texts, (LATE, REFUND), strict=True)), "audit")
    assert shop.prepare().reviewed.audited == []
    assert shop.in_service["versions"][0]["audit"]["precision"] == 0.5


def test_a_new_topic_is_listed_and_old_ones_are_not(shop):
    for text, label in toy.rows(60, 3):
        shop.request(text, label)
    words = ["회원", "탈퇴", "계정", "삭제", "개인정보", "해지"]
    for number in range(20):
        shop.request(" ".join(random.Random(number).sample(words, 4)), LATE)
    shop.prepare()
    [topic] = shop.in_service["new_topics"]
    assert topic["texts"] >= 15
    assert set(topic["keywords"]) & set(words)


def test_a_broken_promise_is_posted_once(shop, monkeypatch):
    texts = [text for text, _ in toy.rows(60, 3)]
    for text in texts:
        shop.request(text, LATE)
    with listening() as (address, posts):
        monkeypatch.setenv("MUNSEO_WEBHOOK", address)
        dataset = shop.prepare()
        assert posts == []
        offered = [dataset.rows[key].text for key in dataset.traffic.to_audit[:30]]
        shop.decide({text: dict(toy.rows(60, 3))[text] for text in offered}, "audit")
        shop.prepare()
        shop.prepare()
    [post] = posts
    assert "The promise of 90.0% is broken by toy-linear version 1" in post["text"]
    right = sum(dict(toy.rows(60, 3))[text] == LATE for text in offered)
    assert shop.in_service["versions"][0]["audit"]["precision"] == pytest.approx(right / 30)

    monkeypatch.setattr("pipeline.traffic.in_service._MAX_AUDIT_AGE", timedelta(seconds=1))
    monkeypatch.setattr("pipeline.traffic.in_service.RECENT_TEXTS", 3)
    for text in texts[:3]:
        shop.request(text, LATE, version="2", needs_review=True)
    shop.prepare()
    assert (shop.in_service["versions"][0]["audit"]["verdict"], shop.in_service["alerts"]) == ("broken", {})


def test_the_audited_precision_weighs_requests_and_not_texts():
    """One text is 40% of the traffic and always wrong. The weeks differ in volume, and the last has no audit."""
    covered, estimates = 0, []
    for seed in range(40):
        chance, requests, audited_at = random.Random(seed), [], {}
        for week, volume in enumerate((150, 600, 300)):
            at = START + timedelta(weeks=week)
            texts = ["상담원" if chance.random() < 0.4 else f"{week}-{i}" for i in range(volume)]
            requests += [Request(f"{seed}-{i}", at, text, "m", "1", "a", 1.0) for i, text in enumerate(texts)]
            key_of = {request.text: request.text for request in requests}
            waiting = [key for key in audit_order(requests, key_of) if key not in audited_at]
            audited_at |= dict.fromkeys(waiting[: 20 if week < 2 else 0], at + timedelta(days=1))
        sample = below_cutoff(requests, key_of, audited_at)
        assert {request.text for request in sample} == audited_at.keys()
        check = PrecisionCheck.of(np.array([request.text != "상담원" for request in sample]), 0.9)
        covered += check.interval[0] <= 0.6 <= check.interval[1]
        estimates.append(check.precision)
    assert covered >= 36
    assert np.mean(estimates) == pytest.approx(0.6, abs=0.03)


def test_audits_raise_the_threshold_only_if_they_contradict_the_held_out_rows():
    chance = np.random.default_rng(0)

    def answers(count, unseen_share):
        """Calibrated, except that some answers are wrong whatever their confidence, which is middling."""
        is_unseen = chance.random(count) < unseen_share
        confidence = np.where(is_unseen, chance.uniform(0.4, 0.9, count), chance.beta(8, 0.5, count))
        return confidence, ~is_unseen & (chance.random(count) < confidence)

    curve = PrecisionCurve.of(*answers(3000, 0))
    quiet = [curve.with_audits(*answers(150, 0)).coverage(0.9) for _ in range(30)]
    assert np.mean(quiet) > curve.coverage(0.9) - 0.02

    confidence, correct = answers(20_000, 0.3)
    assert correct[confidence >= curve.threshold(0.9)].mean() < 0.85
    thresholds = [curve.with_audits(*answers(150, 0.3)).threshold(0.9) for _ in range(30)]
    delivered = np.array([correct[confidence >= threshold].mean() for threshold in thresholds])
    assert 0.9 < delivered.mean() < 0.94
    assert (delivered > 0.88).mean() >= 0.9
