from pipeline.titles.ranking import CandidateRanker, TitleCandidate


def title(text, log_probability, unsupported=(), flawed=False, completeness=1.0):
    return TitleCandidate(text, text.split(), log_probability, flawed, list(unsupported), completeness)


def ranked(titles, bonus=0.0, consensus=False, avoid=True):
    return [candidate.text for candidate in CandidateRanker(titles, consensus, avoid).best(bonus, 9)]


def test_the_length_bonus_counts_words_and_not_marks():
    titles = [title("예산 편성", -1), title("정부 예산 편성", -1.5), title("예산 , 편성 !", -1.2)]
    assert ranked(titles, 0.4) == ["예산 편성", "정부 예산 편성"]
    assert ranked(titles, 0.6) == ["정부 예산 편성", "예산 편성"]


def test_consensus_prefers_what_the_likely_titles_share():
    titles = [
        title("야구 개막", -1),
        title("정부 예산", -1.2),
        title("정부 예산 편성", -1.4),
        title("예산 편성", -1.2),
    ]
    assert ranked(titles)[0] == "야구 개막"
    assert ranked(titles, consensus=True)[0] == "정부 예산 편성"


def test_faults_lose_to_any_score():
    titles = [title("예산 5조", -1, ["5"]), title("산 편성", -2, flawed=True), title("예산", -9)]
    assert ranked(titles) == ["예산", "산 편성", "예산 5조"]
    assert ranked(titles, avoid=False)[0] == "예산 5조"


def test_a_title_that_looks_cut_short_loses_to_a_less_likely_one():
    titles = [title("정부 예산 편성을 위해", -1, completeness=0.1), title("정부 예산 편성", -2)]
    assert ranked(titles)[0] == ranked(titles, consensus=True)[0] == "정부 예산 편성"
