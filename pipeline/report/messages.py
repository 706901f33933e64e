"""Korean for what other stages write in English: reasons, changes, warnings and the names of counts."""

import re

from pipeline.report.phrases import Phrase

# In English, `#` stands for a number and `*` for any text. The Korean numbers them in that order.
SENTENCES = {
    # Recommending
    "It is the only candidate.": "다른 후보는 없습니다.",
    "No entry scores higher on the # held-out rows that all have in common.": (
        "모든 모델에 공통인 검증 데이터 {0}건에서 점수가 가장 높습니다."
    ),
    "It is clearly better than * on the held-out rows that both have.": (
        "공통 검증 데이터에서 {0} 모델보다 뚜렷하게 좋습니다."
    ),
    "No other entry is clearly better on held-out rows.": (
        "검증 데이터에서 이보다 뚜렷하게 나은 모델이 없습니다."
    ),
    "No entry has a higher ROUGE-L on the validation documents.": "검증 데이터에서 ROUGE-L이 가장 높습니다.",
    # Promoting
    "It is the first version.": "첫 버전이라 비교할 대상이 없습니다.",
    "It is the champion already.": "이미 챔피언입니다.",
    "It was promoted by hand.": "수동으로 승격했습니다.",
    "The champion was chosen by hand.": "챔피언을 수동으로 지정했습니다.",
    "This version was rolled back.": "롤백된 버전입니다.",
    "An experiment is not registered.": "실험은 레지스트리에 등록하지 않습니다.",
    "Promotion is turned off.": "승격 기능이 꺼져 있습니다.",
    "It scores # to the champion's # on # held-out rows": (
        "검증 데이터 {2}건에서 새 버전은 {0}, 기존 챔피언은 {1}입니다"
    ),
    ", which is within chance": "(오차 범위 이내)",
    "Only # validation documents are new to both; `promotion_documents` is #.": (
        "두 모델 모두 학습하지 않은 검증 문서가 {0}건뿐입니다(`promotion_documents`: {1})."
    ),
    "So each was scored on rows that it never trained on: # on #, to the champion's # on #.": (
        "그래서 각자 학습하지 않은 데이터로 평가했습니다. 새 버전은 {1}건에서 {0}, 기존 챔피언은 {3}건에서 {2}입니다."
    ),
    "The champion was stored without row keys, so its rows are known only by their text.": (
        "기존 챔피언에는 행 키가 저장되어 있지 않아 본문으로만 대조했습니다."
    ),
    "Only # of the champion's training texts are found, so its score may be too high.": (
        "기존 챔피언의 학습 데이터를 {0}만 찾았으므로 그 점수가 부풀려졌을 수 있습니다."
    ),
    "The champion's files are damaged.": "기존 챔피언의 파일이 손상되었습니다.",
    "The files of version # are damaged or missing, so nothing was compared with it.": (
        "버전 {0}의 파일이 손상되었거나 없어서 비교하지 못했습니다."
    ),
    # What changed
    "Settings changed: ": "바뀐 설정: ",
    "Its vectors, graph, teacher or members changed.": (
        "입력으로 쓰는 벡터, 그래프, 교사 모델 또는 구성 모델이 바뀌었습니다."
    ),
    "The code that trains it changed.": "학습 코드가 바뀌었습니다.",
    "Training rows: #, and now #.": "학습 데이터가 {0}건에서 {1}건이 되었습니다.",
    "Rows: # added, # removed, # relabelled.": ("데이터 변화: 추가 {0}건, 삭제 {1}건, 레이블 변경 {2}건."),
    "Classes merged or renamed: ": "합치거나 이름을 바꾼 클래스: ",
    "Classes added: ": "새 클래스: ",
    "Classes removed: ": "사라진 클래스: ",
    "Classes shifted: ": "비중이 달라진 클래스: ",
    "' into '": "' → '",
    "' from # to #": "' {0} → {1}",
    " has changed, so each model read the source in its own way.": (
        " 설정이 바뀌어 각 모델을 자기 설정대로 평가했습니다."
    ),
    "The champion's own text (*) can't be read from today's source, so it was given the challenger's.": (
        "기존 챔피언이 쓰던 입력({0})을 지금 데이터에서 읽을 수 없어 새 버전의 입력으로 평가했습니다."
    ),
    # Guards and drift
    "The data has shrunk from # rows to learn from to #.": "학습할 데이터가 {0}건에서 {1}건으로 줄었습니다.",
    "Classes are lost, or mostly so: ": "사라졌거나 크게 줄어든 클래스: ",
    " (# rows, now #)": " ({0}건 → {1}건)",
    "Only # of the champion's # classes are left.": "챔피언의 클래스 {1}개 중 {0}개만 남았습니다.",
    "Labels look shuffled or shifted: ": "레이블이 뒤섞이거나 밀린 것 같습니다. ",
    "of # rows, # were changed away from what the champion predicts, and # towards it.": (
        "{0}건 중 {1}건은 챔피언의 예측과 다르게, {2}건은 같게 바뀌었습니다."
    ),
    "# of them were changed.": "레이블의 {0}가 바뀌었습니다.",
    "The champion scores # on *, far below its own record of #.": (
        "챔피언의 점수가 {1}에서 {0}에 그쳐, 기존 기록({2})보다 훨씬 낮습니다."
    ),
    "today's labels": "현재 레이블",
    "today's titles": "현재 제목",
    "the added rows": "추가된 데이터",
    "The challenger can't learn them either.": "새 버전도 이 데이터를 학습하지 못합니다.",
    "The challenger scores #, no better than the commonest class at #.": (
        "새 버전의 점수({0})가 가장 흔한 클래스만 답할 때({1})보다 낫지 않습니다."
    ),
    "The new documents drift from the training data: ": (
        "새 문서가 학습 데이터와 달라지고 있습니다(드리프트). "
    ),
    "# of their tokens are common training words, against #": "학습 때 흔하던 단어의 비율: {1} → {0}",
    "a typical one has # tokens, against #": "문서당 토큰 수: {1} → {0}",
    "the class '*' is # of them, against #": "'{0}' 클래스의 비중: {2} → {1}",
    # The data card
    "Rows were rejected: ": "제외된 행: ",
    "# documents have no label, and serve only for pretraining. `munseo review` picks those most worth labelling.": (
        "레이블이 없는 문서 {0}건은 사전 학습에만 쓰입니다. `munseo review`가 먼저 레이블을 달 문서를 골라 줍니다."
    ),
    "There are too few distinct documents or groups for a * part. Add data.": (
        "서로 다른 문서나 그룹이 너무 적어 {0} 분할을 만들 수 없습니다. 데이터를 추가하세요."
    ),
    "Of # * documents, # also occur in the training data and # more have a near-copy there.": (
        "{1} 문서 {0}건 중 {2}건은 학습 데이터에도 있고, {3}건은 거의 같은 문서가 있습니다."
    ),
    "The given split is kept.": "주어진 분할은 그대로 둡니다.",
    "Classes with no example in train can't be learnt": "학습 데이터에 예시가 없어 배울 수 없는 클래스",
    "Classes with a single example": "예시가 하나뿐인 클래스",
    "Labels that may mean 'no label' are classes as typed": (
        "'레이블 없음'을 뜻할 수 있지만 클래스로 취급한 값"
    ),
    "The label '*' may be a typo of '*'.": "'{0}' 레이블은 '{1}'의 오타일 수 있습니다.",
    "To fix that, put this in the data set's entry: ": "고치려면 데이터셋 항목에 다음을 넣으세요: ",
    "Classes range from # to # documents; judge by macro-F1.": (
        "클래스 크기가 {0}건에서 {1}건까지 차이가 납니다. 매크로 F1으로 판단하세요."
    ),
    "# texts occur with conflicting labels, such as ": (
        "같은 본문에 서로 다른 레이블이 붙은 경우가 {0}건 있습니다. 예: "
    ),
    "The text seems to hold personal details. To hide them, turn on ": (
        "본문에 개인정보가 있는 것 같습니다. 가리려면 다음 설정을 켜세요: "
    ),
    "Many texts look garbled, as if once saved in the wrong encoding. Export the data again.": (
        "잘못된 인코딩으로 저장된 듯 글자가 깨진 문서가 많습니다. 데이터를 다시 내보내세요."
    ),
    " and # more": " 외 {0}개",
    # The candidates of a `best`
    "it adds nothing to the others": "다른 후보에 더해도 나아지지 않음",
    "it needs about # more `minutes`": "`minutes`가 약 {0}분 더 필요함",
    "it ran out of `minutes`": "시간 초과(`minutes`)",
    "the default encoder doesn't know this text's words": "기본 인코더가 모르는 단어가 많음",
    "too little text to learn vectors from": "벡터를 학습하기에는 텍스트가 부족함",
    "too little labelled text for a network of its own": "신경망을 따로 학습하기에는 레이블이 부족함",
    "too few unlabelled rows": "레이블 없는 데이터가 부족함",
    "too few labels": "레이블이 부족함",
    "there are labels enough": "레이블이 이미 충분함",
}
_TERMS = {
    "train": "학습",
    "validation": "검증",
    "test": "테스트",
    "out-of-fold": "교차 검증",
    "transductive": "트랜스덕티브",
    "seeds": "시드",
    "folds": "폴드",
    "first sentence": "첫 문장",
    "labelled": "레이블 있음",
    "unlabelled": "레이블 없음",
    "characters": "글자",
    "words": "단어",
    "min": "최소",
    "median": "중앙값",
    "max": "최대",
    "dropped": "제거됨",
    "duplicate": "중복",
    "copies": "완전 중복",
    "near copies": "유사 중복",
    "exact": "완전 일치",
    "near": "유사",
    "similarity": "유사도",
}
_WILDCARDS = {"#": r"(\d[\d,]*(?:\.\d+)?%?)", "*": "(.+?)"}


def translated(message: str) -> Phrase:
    """A sentence that is not listed stays in English, as the log has it."""
    korean = message
    for english, translation in SENTENCES.items():
        korean = _replaced(korean, english, translation)
    return Phrase(message, korean)


def _replaced(message: str, english: str, translation: str) -> str:
    pieces = re.split(r"([#*])", english)
    if not all(piece in message for piece in pieces[::2]):  # so that few expressions are ever compiled
        return message
    expression = "".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces)
    return re.sub(expression, lambda found: translation.format(*found.groups()), message)


def term(key: str) -> Phrase:
    """The name of a part, a method or a count, from its key in a stored record."""
    words = key.replace("_", " ")
    return Phrase(words, _TERMS.get(words, words))
