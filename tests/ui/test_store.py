import time

from physix.ui.store import Store


def test_an_item_is_kept_for_its_lifetime_after_each_use(monkeypatch):
    now = [0.0]
    dropped = []
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    store = Store(10, 5, on_drop=dropped.append)
    used = store.add("used")
    unused = store.add("unused")
    now[0] = 9
    assert store.get(used) == "used"
    now[0] = 18
    assert (store.get(unused), store.get(used), dropped) == (None, "used", ["unused"])
    now[0] = 28
    store.sweep()
    assert (len(store), dropped) == (0, ["unused", "used"])


def test_past_the_count_the_item_unused_for_longest_goes():
    store = Store(10, 2)
    first = store.add(1)
    second = store.add(2)
    store.get(first)
    third = store.add(3)
    assert [store.get(key) for key in (first, second, third)] == [1, None, 3]


def test_past_the_bytes_the_largest_item_goes_even_if_it_grew_later():
    store = Store(10, 5, max_bytes=10, size=len)
    small = store.add([0] * 3)
    growing = store.add([0])
    store.get(growing).extend([0] * 7)
    store.sweep()
    assert (store.get(small), store.get(growing)) == ([0] * 3, None)
