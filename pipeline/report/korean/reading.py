"""Korean for the warnings on how a source was read and split."""

KOREAN = {
    "likewise": "{warning} 다른 {more:,}곳도 마찬가지입니다.",
    # Files and sheets
    "files_skipped": "데이터로 읽지 않은 파일 {count:,}개: {files}.",
    "other_sheets": "{file}에서 {sheet} 시트만 읽었습니다(읽지 않은 시트: {others}). `sheet`로 고를 수 있습니다.",
    "damaged_metadata": "{file}의 Hugging Face 메타데이터가 손상되어 레이블을 숫자 그대로 둡니다.",
    # Rows and columns
    "title_rows": (
        "{table}의 {row}행을 머리글로, 그 위 {titles}개 행을 표 제목으로 보았습니다. "
        "데이터라면 `header`(--header)를 설정하세요."
    ),
    "header_rows": (
        "{table}의 {first}~{last}행을 머리글로 보았습니다. "
        "데이터가 {second}행부터라면 `header: {first}`(--header)로 설정하세요."
    ),
    "short_rows": (
        "{table}에 열보다 칸이 적은 행이 {count:,}개 있습니다(처음: {first}행). 모자란 칸은 빈칸으로 봅니다. "
        "따옴표로 감싸지 않은 텍스트에 줄바꿈이 있는지 확인하세요."
    ),
    "rival_columns": (
        "{table}에서 '{taken}' 열을 `{role}` 열로 골랐습니다(다른 후보: {rivals}). "
        "바꾸려면 `{role}`(--{role}) 설정을 쓰세요."
    ),
    "column_missing": "{table}에는 '{column}' 열이 없어 이 표의 행에는 `{role}` 값이 없습니다.",
    "text_is_json": (
        "{table}의 텍스트가 문장이 아니라 JSON이나 목록입니다(처음: {row}행). "
        "문장이 든 필드를 `text`(--text)로 지정하거나 `format`을 설정하세요."
    ),
    # Labels
    "label_vectors": (
        "{table}의 '{column}' 열이 0과 1의 벡터여서 레이블 이름을 위치(0부터)로 정했습니다. "
        "`rename`으로 이름을 붙일 수 있습니다."
    ),
    "unused_rename": "`rename`에 적었지만 데이터에 없는 레이블: {names}. {suggestion}",
    # The split
    "pooled_test": (
        "{table} 파일은 이름이 평가용처럼 보이지만 다른 파일과 합쳐 다시 분할했습니다. "
        "따로 두려면 `source: {{train: FILE, test: FILE}}`, 합치려면 `split: hash`를 쓰세요."
    ),
    "split_overruled": (
        "{table} 전체를 {part} 분할로 씁니다. '{column}' 열에는 {rows:,}개 행이 다른 분할로 적혀 있습니다."
    ),
    "moved_to_train": "검증·테스트의 {count:,}개 행에 `{target}` 값이 없어 사전 학습용 텍스트로 옮겼습니다.",
    "template_texts": (
        "텍스트 {count:,}건이 한 양식에서 나온 듯 비슷해 분할의 한쪽에 모아 둘 수 없습니다. "
        "완전히 같은 것만 함께 두므로 테스트 점수가 실제보다 높을 수 있습니다."
    ),
    "one_huge_group": (
        "한 그룹이 전체 행의 {share:.0%}를 차지합니다. "
        "이 그룹은 학습 데이터에 두며, 홀드아웃 점수가 크게 낮아질 수 있습니다. "
        "'비회원'처럼 알 수 없다는 뜻의 값이라면 그 칸을 비워 두세요."
    ),
    "blank_groups": (
        "행의 {share:.0%}에 그룹이 없어 서로 독립인 것으로 봅니다. 그렇지 않다면 점수가 실제보다 높게 나옵니다."
    ),
    "groups_share_texts": (
        "{count:,}개 행이 속한 그룹들이 같은 텍스트를 공유하지만 하나로 합치기에는 너무 많습니다. "
        "그룹은 나누지 않으므로, 여러 그룹에 있는 텍스트는 분할의 양쪽에 들어갈 수 있습니다."
    ),
}
