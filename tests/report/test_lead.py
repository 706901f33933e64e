"""The sentences and pictures that lead a data set, in both languages."""

import re

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from pipeline.base.files import read_json, write_json
from pipeline.base.messages import with_messages
from pipeline.metrics.classification import per_class
from pipeline.promotion import guards
from pipeline.promotion.diff import DataDiff
from pipeline.report.charts import logarithmic_axis, value_axis
from pipeline.report.phrases import page_language, say
from pipeline.stages import report
from pipeline.tracking.champion_copy import RegistryRecord, Version
from pipeline.workspace.layout import Workspace
from tests.review.browser import chromium

NAME = "toy-linear"
SPEED, PRECISION, HISTORY = "Accuracy against speed", "Precision against coverage", "The champion's history"


def edit(path, **fields):
    write_json(path, {**read_json(path), **fields})


def edit_result(project, name, **fields):
    edit(project.root / "reports/models" / name / "details/result.json", **fields)


def rendered(project, language="en"):
    """The page, without the other language."""
    report.run(Workspace.find(project.root))
    page = html.fromstring((project.root / "reports/index.html").read_text(encoding="utf-8"))
    for other in page.xpath(f"//body//*[@lang and @lang != '{language}']"):
        other.drop_tree()
    return page


def lead(page):
    """The lines that every model has. A classifier's mistakes are apart."""
    lines = page.xpath("//dl/dd[not(div[@class='pair'])]")
    return [" ".join(each.text_content().split()) for each in lines]


def charts(page, within="section"):
    return [each.text_content() for each in page.xpath(f"//{within}/div/figure/figcaption/b")]


@pytest.fixture
def project(project):
    """With linear alone, so that it is the recommended one."""
    edit(project.root / "data/checked/report.json", models=[NAME])
    return project


def test_korean_data_opens_in_korean_and_the_reader_can_switch(reproduced, tmp_path):
    chosen = reproduced.json("reports/summary.json")[0]
    accuracy = f"{chosen['held_out']['metrics']['accuracy']:.1%}"
    with chromium(tmp_path) as tab:
        browser = tab.browser
        browser.get((reproduced.root / "reports/index.html").as_uri())
        assert tab.find("dl").text.startswith(f"추천 모델\n{chosen['name']} 모델을 쓰세요.")
        assert accuracy in tab.find("dl").text
        assert "초당 처리 문서 수" in tab.find("svg").text
        tab.find("nav a[href='#en']").click()
        assert tab.find("dl").text.startswith(f"Which model\nUse {chosen['name']}.")
        assert f"Its accuracy is {accuracy} on" in tab.find("dl").text
        assert not re.search("[가-힣]", tab.find(".charts").text + tab.find("table").text)

        narrow = {"width": 360, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", narrow)
        browser.execute_script("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360


def test_a_page_opens_in_the_language_of_most_data_sets():
    assert [page_language(each) for each in (["ko"], ["en"], ["ko", "en"], ["ko", "ko", "en"])] == [
        *("ko", "en", "en", "ko")
    ]


def test_a_held_version_is_told_apart_from_the_champion(project):
    diff = DataDiff((400, 100), ({"<b>": 300, "c": 100}, {"c": 100}), 2, added=0, removed=300, relabelled=0)
    found = [*guards.shrinkage(diff), *guards.lost_classes(diff)]
    held = {"promoted": False, "version": 3, "champion": 2, "guards": found, "changes": diff.sentences()}
    edit(project.root / f"reports/models/{NAME}/promotion.json", **with_messages(held))
    versions = [
        Version(number, "", {"held_out_score": score, "promotion": outcome})
        for number, score, outcome in ((1, "0.7", "promoted"), (2, "0.8", "promoted"), (3, "0.5", "refused"))
    ]
    RegistryRecord(2, 1, versions[1:], versions[:1]).write(project.root / f"models/{NAME}@champion")

    page = rendered(project)
    _, good, _, changed, steps = lead(page)
    assert (
        "These figures are of the latest version, 3. The champion is version 2, whose result is not" in good
    )
    assert changed.startswith("Version 3 is held by a guard; 2 stays champion. Rows: 0 added, 300 removed")
    assert steps.index(f"munseo promote {NAME}@3") < steps.index(f"munseo predict {NAME}@champion")
    assert charts(page)[:2] == [PRECISION, HISTORY]
    history = page.xpath("//section/div/figure/svg")[1]
    assert len(history.find("polyline").get("points").split()) == 2
    assert len(history.xpath("circle[@fill='#fff']")) == 1

    changed = lead(rendered(project, "ko"))[3]
    assert "400건에서 100건으로 줄었습니다" in changed
    assert "'<b>' (300건 → 0건)" in changed
    assert not re.search("[a-zA-Z]{2}", changed)


def test_figures_with_too_little_data_are_left_out(project, reproduced):
    assert charts(html.fromstring((reproduced.root / "reports/index.html").read_bytes()))[0].startswith(SPEED)
    page = rendered(project)
    assert charts(page) == [PRECISION, "Would more labels help?"]  # one model, and one version
    assert page.xpath("//table[@class='matrix']")

    result = project.json(f"reports/models/{NAME}/details/result.json")
    curve = {"rows": 12, "thresholds": [0.9, 0.5], "accepted": [10, 12], "right": [10, 11]}
    few = {"precision_curve": curve, "test_precision_curve": curve, "test_documents": 12}
    edit_result(project, NAME, held_out={**result["held_out"], "rows": 12}, **few)
    page = rendered(project)
    assert charts(page) == page.xpath("//table[@class='matrix']") == []
    assert "With only 12 held-out rows" in lead(page)[0]
    assert lead(page)[4].startswith("Label more rows.")


def test_a_words_attention_is_shown_for_the_classes_that_have_it_often(project):
    path = project.root / f"reports/models/{NAME}/details/word_attention.json"
    weights = {"a": [0.1, 0.2, 0.3, 0.4, 0.5], "b": [0.6] * 6, "rare": [0.9]}
    write_json(path, {"word": "환불", "weights": weights})
    rows = rendered(project).xpath("//h4[contains(., '환불')]/following-sibling::table[1]/tr[td]")
    assert [row.text_content() for row in rows] == ["b60.600", "a50.300"]
    edit(path, weights={**weights, "b": [0.6]})
    assert rendered(project).xpath("//h4[contains(., '환불')]") == []


def test_multi_label_data_is_judged_by_micro_f1(project):
    result = project.json(f"reports/models/{NAME}/details/result.json")
    held_out = {**result["held_out"], "metrics": {**result["held_out"]["metrics"], "micro_f1": 0.625}}
    edit_result(project, NAME, metrics={**result["metrics"], "micro_f1": 0.5}, held_out=held_out)
    _, good, automatic, *_ = lead(rendered(project))
    assert re.match(r"Its micro-F1 is 62\.5% on \d+ held-out rows .* On \d+ test rows it is 50\.0%", good)
    assert automatic.endswith("An answer is right only if its whole set of labels is.")


def test_title_models_are_chosen_on_validation_and_name_their_unit(project):
    def metrics(score, **rates):
        return {"rouge1": score, "rouge2": score, "rougeL": score, "repetition_rate": 0, **rates}

    rates = {"unsupported_rate": 0.02, "unsupported_tag_rate": 0.04, "incomplete_rate": 0.06}
    names = {NAME: (0.2, 0.5), "toy-han": (0.3, 0.4)}  # on validation, and on test
    edit(project.root / "data/checked/report.json", models=list(names))
    for name, (validation, test) in names.items():
        folder = project.root / "reports/models" / name
        write_json(folder / "curve.json", [{"epoch": 1, "validation_score": validation}])
        shared = ("name", "dataset", "link", "run", "caveat", "spreads", "costs", "test_documents")
        result = {key: read_json(folder / "details/result.json")[key] for key in shared}
        result |= {"model": "any-kind", "metrics": metrics(test, **rates), "rouge_unit": "okt", "samples": []}
        result |= {"interval": [test - 0.05, test + 0.05], "baselines": {"TextRank": metrics(0.38, **rates)}}
        write_json(folder / "details/result.json", result)
    page = rendered(project)
    choice, good, automatic, *_ = lead(page)
    assert choice == "Use toy-han. No entry has a higher ROUGE-L on the validation documents."
    assert good.startswith("Its ROUGE-L over Okt morphemes is 0.400")
    assert "not clearly different from the best baseline" in good
    assert re.findall(r"[\d.]+%", automatic) == ["2.0%", "4.0%", "6.0%", "0.0%"]
    assert charts(page) == ["ROUGE-L against speed"]
    assert page.xpath("//section/table")[0].text_content().count("2.0%4.0%6.0%") == 3

    for name in names:  # as an earlier release wrote them
        edit_result(project, name, metrics=metrics(0.4), rouge_unit=None)
    assert "over the data set's tokens" in lead(rendered(project))[1]


def test_results_without_held_out_scores_still_make_a_page(project):
    path = project.root / f"reports/models/{NAME}/details/result.json"
    later = ("held_out", "precision_curve", "test_precision_curve")
    write_json(path, {key: value for key, value in read_json(path).items() if key not in later})
    page = rendered(project)
    assert lead(page) == []
    assert "Version 1 is the champion." in page.text_content()


@given(st.lists(st.floats(0, 20), min_size=1, max_size=6))
def test_an_axis_holds_its_values_with_a_few_distinct_ticks(values):
    title = say("score", "점수")
    speeds = [10 ** (value / 3 - 1) for value in values]
    for axis, shown in ((value_axis(title, values), values), (logarithmic_axis(title, speeds), speeds)):
        assert all(-1e-6 <= axis.share(value) <= 1 + 1e-6 for value in shown)
        assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 8


def with_mistakes(project):
    """The toy model never errs, so make it take three rows of one class for another. Returns the surest's key."""
    folder = project.root / f"reports/models/{NAME}/details"
    answers, held_out = read_json(folder / "answers.json"), read_json(folder / "result.json")["held_out"]
    given, _, label = sorted(held_out["classes"])
    rows = [row for row, truth in enumerate(answers["truth"]) if truth == label][:3]
    for row, confidence in zip(rows, (0.5, 0.9, 0.7), strict=True):
        answers["predicted"][row], answers["confidence"][row] = given, confidence
    held_out["classes"] = per_class(np.array(answers["truth"]), np.array(answers["predicted"]))
    held_out["confused"] = [{"label": label, "predicted": given, "rows": 3}]
    champion = project.root / f"models/{NAME}@champion"
    for path in (folder / "answers.json", champion / "training/answers.json"):
        write_json(path, answers)
    edit_result(project, NAME, held_out=held_out)
    edit(
        champion / ".result.json",
        result={**read_json(champion / ".result.json")["result"], "held_out": held_out},
    )
    return answers["keys"][rows[1]]


def test_the_first_screen_names_confused_classes_and_the_details_start_with_the_weakest(project):
    surest = with_mistakes(project)
    held_out = project.json(f"reports/models/{NAME}/details/result.json")["held_out"]
    [pair] = held_out["confused"]
    documents = pq.read_table(project.root / "data/prepared/toy/documents.parquet").to_pylist()
    text = next(row["text"] for row in documents if row["key"] == surest)

    page = rendered(project)
    [shown] = page.xpath("//dl//div[@class='pair']")
    assert shown.text_content().startswith(f"{pair['label']} taken for {pair['predicted']} (3)")
    assert " ".join(text.split()).startswith(shown.find("q").text.removesuffix("…"))
    table = page.xpath("//h4[contains(., 'the weakest first')]/following-sibling::table[1]/tr[td]")
    f1 = [held_out["classes"][row[0].text]["f1"] for row in table]
    assert f1 == sorted(each["f1"] for each in held_out["classes"].values())
    assert f1[0] < f1[-1]


def test_the_details_explain_their_figures(project):
    analogy = {"far": (0.9, 0.95), "near": (0.4, 0.8)}
    groups = {name: {"distance": d, "chance": chance, "coverage": 1} for name, (d, chance) in analogy.items()}
    edit(project.root / "reports/embeddings/toy-word2vec/details/evaluation.json", analogy=groups)
    edit(project.root / "data/checked/report.json", dataset_facts={"toy": {"demonstration": True}})
    page = rendered(project)

    def rows(heading):
        table = page.xpath(f"//h4[contains(., '{heading}')]/following-sibling::table[1]")[0]
        return [[cell.text_content() for cell in row] for row in table]

    assert rows("lower is better")[1][:4] == ["near", "0.400", "0.800", "0.400"]
    header, *trials = rows("Settings tried")
    [chosen] = [trial for trial in trials if trial[-1] == "chosen"]
    assert float(chosen[header.index("c")]) == project.json(f"reports/models/{NAME}/curve.json")[-1]["c"]
    assert all("True label:" in each.text_content() for each in page.xpath("//div[@class='map']"))
    assert "This is a demonstration" in page.xpath("//section/div[@class='warning']")[0].text_content()

    assert page.xpath("//a[contains(@href, '127.0.0.1')]") == []
    run = re.search(r"munseo ui --run (\w{32})", page.text_content())[1]
    assert run == project.json(f"data/runs/{NAME}/run.json")["run"]


def test_a_champions_example_is_never_a_text_that_has_changed_since(project):
    documents = project.root / "data/prepared/toy/documents.parquet"
    promotion = project.root / f"reports/models/{NAME}/promotion.json"
    with_mistakes(project)
    edit(promotion, promoted=False, version=2)
    assert rendered(project).xpath("//dl//q")
    table = pq.read_table(documents)
    garbled = [text.encode().decode("latin-1") for text in table["text"].to_pylist()]
    pq.write_table(table.set_column(table.column_names.index("text"), "text", [garbled]), documents)
    page = rendered(project)
    assert page.xpath("//dl//div[@class='pair']")
    assert page.xpath("//dl//q") == []
    kept = project.json(f"models/{NAME}@champion/.result.json")["result"]
    assert kept["errors"] == kept["heat_maps"] == []
