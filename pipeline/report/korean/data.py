"""Korean for the warnings on a data card."""

KOREAN = {
    "and_more": "{listed} 외 {more:,}개",
    # Rows
    "rows_rejected": "제외된 행: {reasons}.",
    "several_labels": '문서 하나에 여러 레이블을 학습하려면 `label_separator: ","`를 설정하세요.',
    "unlabelled_documents": (
        "레이블이 없는 문서 {count:,}건은 텍스트만 학습에 쓰입니다. "
        "`munseo review`가 먼저 레이블을 달 문서를 골라 줍니다."
    ),
    "names_without_rows": "`{setting}`에 적힌 {names}에 해당하는 행이 원본에 없습니다.",
    "parent_only": (
        "상위 분류까지만 레이블이 있는 행이 {rows:,}건 있습니다: {parents}. "
        "레이블이 없는 행으로 취급하며, `munseo review`가 하위 분류를 묻습니다."
    ),
    "empty_part": "서로 다른 문서나 그룹이 너무 적어 {part} 분할을 만들 수 없습니다. 데이터를 추가하세요.",
    "leaked_documents": (
        "{part} 문서 {count:,}건 중 {exact:,}건은 학습 데이터에도 있고, {near:,}건은 거의 같은 문서가 있습니다. "
        "주어진 분할은 그대로 둡니다."
    ),
    "text_empty_with_label": (
        "'{column}' 열은 레이블이 빈 행({rows:,}건)에서만 비어 있습니다. "
        "상담원의 답변처럼 레이블과 함께 작성되는 열이라면 "
        "정답 누수입니다. 점수는 높게 나오지만 새 데이터에는 이 열이 없습니다. `text`(--text)를 확인하세요."
    ),
    # Classes
    "classes_not_in_train": "학습 데이터에 예시가 없어 배울 수 없는 클래스: {classes}.",
    "single_example_classes": "예시가 하나뿐인 클래스: {classes}.",
    "placeholder_labels": "'레이블 없음'을 뜻할 수 있지만 클래스로 취급한 값: {classes}.",
    "label_typo": "'{rare}' 레이블은 '{usual}'의 오타일 수 있습니다.",
    "fix_typos": "고치려면 데이터셋 항목에 다음을 넣으세요: {line}",
    "joined_label": "'{label}' 전체를 한 클래스로 봅니다. 여러 레이블이라면 `label_separator: {mark}`를 설정하세요.",
    "one_class": "클래스가 하나({label})뿐입니다. `label` 설정을 확인하세요.",
    "mostly_single_labels": "레이블 {count:,}개 대부분이 한 번만 나옵니다. `label`이 맞는 열인지 확인하세요.",
    "uneven_classes": "클래스 크기가 {smallest:,}건에서 {largest:,}건까지 차이가 납니다. 매크로 F1으로 판단하세요.",
    "conflicting_labels": "같은 본문에 서로 다른 레이블이 붙은 경우가 {count:,}건 있습니다. 예: {text!r} ({labels}).",
    # Text
    "personal_details": "본문에 개인정보가 있는 것 같습니다. 가리려면 다음 설정을 켜세요: {settings}.",
    "garbled_texts": "잘못된 인코딩으로 저장된 듯 글자가 깨진 문서가 많습니다. 데이터를 다시 내보내세요.",
}
