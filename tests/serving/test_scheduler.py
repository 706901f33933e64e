import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.serving.protocol import Refusal
from pipeline.serving.scheduler import Capacity, Scheduler


def run(predict, scenario):
    with ThreadPoolExecutor(1) as thread:
        return asyncio.run(scenario(Scheduler(predict, thread)))


@given(st.lists(st.lists(st.integers(0, 3000), min_size=1, max_size=30), min_size=1, max_size=20))
def test_each_request_gets_its_own_answers_and_each_text_is_predicted_once(lengths):
    requests = [[f"{i}-{j}" + "x" * n for j, n in enumerate(row)] for i, row in enumerate(lengths)]
    seen = []

    def predict(texts):
        seen.extend(texts)
        return [text.upper() for text in texts]

    async def scenario(scheduler):
        return await asyncio.gather(*map(scheduler.submit, requests))

    assert run(predict, scenario) == [[text.upper() for text in texts] for texts in requests]
    assert len(seen) == sum(map(len, requests))


@pytest.mark.parametrize("large", [["a"] * 10_000, ["a" * 20_000] * 100], ids=["many", "long"])
def test_a_small_request_waits_for_a_pass_and_an_abandoned_one_is_dropped(large):
    passes = []

    def predict(texts):
        passes.append(texts)
        time.sleep(sum(map(len, texts)) * 5e-6 + len(texts) * 2e-4)
        return texts

    async def scenario(scheduler):
        abandoned = scheduler.submit(large)
        while len(passes) < 3:
            await asyncio.sleep(0.001)
        before = len(passes)
        assert await scheduler.submit(["small"]) == ["small"]
        assert "small" in passes[before] + passes[min(before + 1, len(passes) - 1)]
        abandoned.cancel()
        await scheduler.submit(["last"])
        assert passes[-1] == ["last"]

    run(predict, scenario)
    assert sum(map(len, passes)) < len(large) / 4


def test_a_text_that_breaks_the_model_fails_only_its_own_request():
    async def scenario(scheduler):
        futures = [scheduler.submit(texts) for texts in (["1"], ["2", "x"], ["3"])]
        return await asyncio.gather(*futures, return_exceptions=True)

    first, broken, third = run(lambda texts: list(map(int, texts)), scenario)
    assert (first, type(broken), third) == ([1], ValueError, [3])


def test_large_requests_leave_room_for_small_ones():
    room = Capacity(100)
    with room.taken(500):  # an idle server takes any request that its other limits allow
        pass
    with room.taken(30), room.taken(30):
        with pytest.raises(Refusal) as refused, room.taken(30):
            pass
        with room.taken(1):
            assert (refused.value.status, room.used) == (503, 61)
    assert room.used == 0
