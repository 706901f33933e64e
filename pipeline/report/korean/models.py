"""Korean for why an entry is recommended, and for the notes on the candidates of a `best` model."""

KOREAN = {
    # Recommending
    "only_candidate": "다른 후보는 없습니다.",
    "highest_score": "모든 모델에 공통인 홀드아웃 {rows:,}건에서 점수가 가장 높습니다.",
    "highest_own_score": "홀드아웃 점수가 가장 높습니다. 다만 모델 간 공통 데이터가 적어 공정한 비교는 아닙니다.",
    "clearly_better": "공통 홀드아웃 데이터에서 {other} 모델보다 뚜렷하게 좋습니다.",
    "none_clearly_better": "홀드아웃 데이터에서 이보다 뚜렷하게 나은 모델이 없습니다.",
    "best_titles": "검증 데이터에서 ROUGE-L이 가장 높습니다.",
    # Candidates
    "adds_nothing": "다른 후보에 더해도 나아지지 않음",
    "too_slow": "속도 때문에 제외함. 홀드아웃 점수는 {without:.1%}이고, `weigh_speed: false`로 두면 {with_it:.1%}이지만"
    " 예측이 약 10배 이상 느려짐",
    "needs_more_minutes": "`minutes`가 약 {minutes}분 더 필요함",
    "out_of_minutes": "시간 초과(`minutes`)",
    "unknown_words": "기본 인코더가 모르는 단어가 많음",
    "too_little_text": "벡터를 학습하기에는 텍스트가 부족함",
    "too_little_labelled_text": "신경망을 따로 학습하기에는 레이블이 부족함",
    "few_unlabelled": "레이블 없는 데이터가 부족함",
    "few_labels": "레이블이 부족함",
    "enough_labels": "레이블이 이미 충분함",
}
