"""Korean for promotion's reasons, the data diff, the guards and drift."""

KOREAN = {
    # Reasons
    "first_version": "첫 버전이라 비교할 대상이 없습니다.",
    "champion_already": "이미 챔피언입니다.",
    "promoted_by_hand": "수동으로 승격했습니다.",
    "chosen_by_hand": "챔피언을 수동으로 지정했습니다.",
    "rolled_back": "롤백된 버전입니다.",
    "experiment": "실험은 레지스트리에 등록하지 않습니다.",
    "promotion_off": "승격 기능이 꺼져 있습니다.",
    "waits_for_labels": "레이블을 기다리고 있습니다.",
    "newest_unmeasured": "버전을 비교할 무작위 데이터가 부족해 최신 버전을 씁니다.",
    "first_measured": "무작위 데이터로 평가한 첫 버전입니다.",
    "random_rows_lost": "챔피언은 홀드아웃 데이터로 평가했지만, 오늘 데이터에는 그런 문서가 부족합니다.",
    "champion_held": "기존 챔피언을 유지합니다.",
    "scores_level": "홀드아웃 {rows:,}건에서 기존 챔피언과 점수가 같습니다.",
    "scores_above": "홀드아웃 {rows:,}건에서 기존 챔피언보다 {points:.2f}%p 높습니다.",
    "scores_below": "홀드아웃 {rows:,}건에서 기존 챔피언보다 {points:.2f}%p 낮습니다{within}.",
    "text_repaired": "기존 챔피언은 잘못된 본문으로 학습했고, 이번 데이터에서 본문이 바로잡혔습니다.",
    "promise_lost": (
        "이전 챔피언은 목표 정밀도 {target:.1%}에서 {coverage:.0%}를 자동 처리했습니다. "
        "이 버전은 최대 {highest:.1%}까지만 보장할 수 있어, 같은 목표로는 모든 답을 검토해야 합니다. "
        "배포하기 전에 목표를 낮추거나 점검을 더 하세요."
    ),
    "champion_leaked": (
        "기존 챔피언은 지금의 그룹을 반영하지 않고 교차 검증했으므로 점수와 정밀도가 부풀려졌을 수 있습니다. "
        "수치를 믿을 수 있는 버전으로 바꾸려면 `munseo promote`를 실행하세요."
    ),
    "within_chance": "(오차 범위 이내)",
    "few_shared_rows": "두 모델 모두 학습하지 않은 문서가 {rows}건뿐입니다(`promotion_documents`: {minimum}).",
    "scored_apart": (
        "그래서 각자 학습하지 않은 데이터로 평가했습니다. "
        "새 버전은 {our_rows:,}건에서 {ours:.4f}, 기존 챔피언은 {their_rows:,}건에서 {theirs:.4f}입니다."
    ),
    "champion_without_keys": "기존 챔피언에는 행 키가 저장되어 있지 않아 본문으로만 대조했습니다.",
    "few_texts_found": "기존 챔피언의 학습 데이터를 {share:.0%}만 찾았으므로 그 점수가 부풀려졌을 수 있습니다.",
    "champion_damaged": "기존 챔피언의 파일이 손상되었습니다.",
    "version_damaged": "버전 {version}의 파일이 손상되었거나 없어서 비교하지 못했습니다.",
    "other_target": "기존 챔피언은 다른 대상({target})을 예측합니다. 이 모델에는 다른 이름을 붙이세요.",
    # What changed
    "settings_changed": "바뀐 설정: {settings}.",
    "features_changed": "입력으로 쓰는 벡터, 그래프, 교사 모델 또는 구성 모델이 바뀌었습니다.",
    "code_changed": "학습 코드가 바뀌었습니다.",
    "training_rows": "학습 데이터가 {before:,}건에서 {now:,}건이 되었습니다.",
    "rows_changed": "데이터 변화: 추가 {added:,}건, 삭제 {removed:,}건, 레이블 변경 {relabelled:,}건.",
    "texts_changed": "본문이 바뀐 행: {count:,}건.",
    "classes_merged": "합치거나 이름을 바꾼 클래스: {classes}.",
    "class_merged": "'{old}' → '{new}'",
    "classes_added": "새 클래스: {classes}.",
    "classes_removed": "사라진 클래스: {classes}.",
    "classes_shifted": "비중이 달라진 클래스: {classes}.",
    "class_shifted": "'{label}' {before:.0%} → {now:.0%}",
    "reading_changed": "`{setting}` 설정이 바뀌어 각 모델을 자기 설정대로 평가했습니다.",
    "own_text_unreadable": (
        "기존 챔피언이 쓰던 입력({text})을 지금 데이터에서 읽을 수 없어 새 버전의 입력으로 평가했습니다."
    ),
    "own_cleaning": "자체 정제 방식",
    # Guards
    "texts_garbled": "새로 들어오거나 바뀐 본문 {count:,}건이 잘못된 인코딩으로 읽은 듯 깨져 있습니다.",
    "texts_shortened": "본문 {rows:,}건 중 {count:,}건이 기존의 {ratio:.0%} 길이인 본문으로 바뀌었습니다.",
    "texts_too_easy": "본문 {rows:,}건 중 {count:,}건이 레이블을 그대로 알려 주는 듯한 본문으로 바뀌었습니다.",
    "texts_replaced": "본문 {rows:,}건 중 {count:,}건이 챔피언이 제대로 분류하지 못하는 본문으로 바뀌었습니다.",
    "many_texts_changed": "{rows:,}건 중 {count:,}건의 본문이 챔피언이 학습한 것과 다릅니다.",
    "data_shrunk": "학습할 데이터가 {before:,}건에서 {now:,}건으로 줄었습니다.",
    "classes_lost": "사라졌거나 크게 줄어든 클래스: {classes}.",
    "class_lost": "'{label}' ({before:,}건 → {now:,}건)",
    "few_classes_left": "챔피언의 클래스 {before:,}개 중 {left:,}개만 남았습니다.",
    "labels_shuffled": (
        "레이블이 뒤섞이거나 밀린 것 같습니다. "
        "{rows:,}건 중 {worse:,}건은 챔피언의 예측과 다르게, {better:,}건은 같게 바뀌었습니다."
    ),
    "many_relabelled": "레이블이 뒤섞이거나 밀린 것 같습니다. 레이블의 {share:.0%}가 바뀌었습니다.",
    "far_below_record": "챔피언의 점수가 {where}에서 {score:.2f}에 그쳐, 기존 기록({record:.2f})보다 훨씬 낮습니다.",
    "todays_labels": "현재 레이블",
    "todays_titles": "현재 제목",
    "added_rows": "추가된 데이터",
    "challenger_fails_too": "새 버전도 이 데이터를 학습하지 못합니다.",
    "no_skill": "새 버전의 점수({score:.2f})가 가장 흔한 클래스만 답할 때({commonest:.2f})보다 낫지 않습니다.",
    # Drift
    "drift": "새 문서가 학습 데이터와 달라지고 있습니다(드리프트). {how}.",
    "drift_topic": "주제나 표현이 다릅니다",
    "drift_confidence": "신뢰도가 낮은 답의 비율: {before:.0%} → {now:.0%}",
    "drift_words": "학습 때 흔하던 단어의 비율: {before:.0%} → {now:.0%}",
    "drift_length": "문서당 토큰 수: {before:.0f} → {now:.0f}",
    "drift_class": "'{label}' 클래스의 비중: {before:.0%} → {now:.0%}",
}
