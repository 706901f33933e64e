"""Korean for what prepare says of a data set's traffic."""

KOREAN = {
    "traffic_missing": "`traffic`에 적힌 {folder} 폴더가 없습니다. 서버의 --log와 같은지 확인하세요.",
    "traffic_damaged": "로그에서 {count:,}줄을 읽지 못했습니다(처음: {first}).",
    "feedback_unknown_id": "로그에 해당 요청이 없어 id {count:,}개의 피드백을 반영하지 않았습니다: {ids}.",
    "feedback_reused_id": (
        "같은 id가 서로 다른 글에 쓰여 id {count:,}개의 피드백을 반영하지 않았습니다: {ids}. "
        "글마다 고유한 id를 보내거나 id를 생략하세요."
    ),
    "feedback_unknown_class": (
        "데이터셋에 없는 클래스의 피드백은 아직 반영하지 않았습니다: {classes}. "
        "새 클래스는 `classes`에 추가하고, 오타는 `rename`으로 고치세요."
    ),
    "promise_broken": (
        "{whose}: 목표 정밀도 {target:.1%}에 못 미칩니다. 무작위로 점검한 {answers:,}건의 정밀도는 "
        "{precision:.1%}입니다(95% 구간 {low:.1%}~{high:.1%}). `munseo review`로 레이블을 달고 다시 학습하세요."
    ),
    "whose_version": "{model} 버전 {version}",
    "whose_latest": "최근 버전 전체",
}
