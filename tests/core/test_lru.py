from ctx_sidecar.core.lru import Lru


def held(cache):
    return [cache.get(key) for key in "abc"]


def test_the_value_that_was_least_recently_got_or_set_is_dropped():
    cache = Lru(2)
    cache["a"], cache["b"] = 1, 2
    cache.get("a")
    cache["c"] = 3
    assert held(cache) == [1, None, 3]
    cache["a"] = 4
    cache["b"] = 5
    assert held(cache) == [4, 5, None]


def test_values_can_be_taken_out():
    cache = Lru(3)
    cache["a"], cache["b"] = 1, 2
    assert (cache.pop("a"), cache.pop("a"), held(cache)) == (1, None, [None, 2, None])
    cache.clear()
    assert held(cache) == [None] * 3
