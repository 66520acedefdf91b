import copy

from hypothesis import given
from hypothesis import strategies as st

from tokview.backends.snapshot_delta import make_delta

#: Long enough to be taken apart, with repeats, gaps and a new order.
LONG = st.lists(st.tuples(st.integers(0, 300), st.integers(0, 150)), max_size=5).map(
    lambda runs: [f"t{n}" for start, size in runs for n in range(start, start + size)]
)
VALUES = st.recursive(
    st.none() | st.integers(0, 3) | LONG | LONG.map(tuple) | LONG.map(frozenset),
    lambda inner: st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=5,
)


@given(VALUES, VALUES)
def test_a_delta_turns_the_old_into_the_new_and_leaves_the_old_alone(old, new):
    kept, change = copy.deepcopy(old), make_delta(old, new)
    assert (change(old) if change else old) == new
    assert old == kept
