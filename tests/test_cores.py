import pytest
import torch

from silentbench import cores


@pytest.mark.parametrize("is_fixed", [False, True])
def test_threads_follow_the_free_cores_and_come_back(monkeypatch, is_fixed):
    clock, threads = {"now": 0, "others": 0}, [4]
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    if is_fixed:
        monkeypatch.setenv("OMP_NUM_THREADS", "4")
    monkeypatch.setattr(cores.time, "monotonic", lambda: clock["now"])
    monkeypatch.setattr(cores, "_seconds_of_others", lambda: clock["others"])
    monkeypatch.setattr(cores, "_own_cores", lambda: range(6))
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads[-1])
    monkeypatch.setattr(torch, "set_num_threads", threads.append)
    with cores.sharing_cores() as adapt:
        for busy in (0, 3.1, 0.2, 6):
            clock["now"] += 2
            clock["others"] += 2 * busy
            adapt()
    assert threads == ([4] if is_fixed else [4, 4, 3, 4, 1, 4])
