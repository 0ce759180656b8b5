from typing import get_args

from hypothesis import given, settings
from hypothesis import strategies as st

from wildsift.core.clips import Clip
from wildsift.core.terms import Label
from wildsift.learning.empties.verdict import KEPT_WITH_BURST, Assessment, Case, Opinion, settle

EMPTY = Assessment(-1, 0.01, Opinion.EMPTY)
ANIMAL = Assessment(1, 0.99, Opinion.ANIMAL)
UNKNOWN = Assessment(0, 0.5, Opinion("too few labels"))  # As stations have stored it.
CLIP = Clip(seconds=10, frame_rate=25, samples_s=(1,), closely_sampled=True)

cases = st.builds(
    Case,
    st.sampled_from([EMPTY, EMPTY, ANIMAL, UNKNOWN, None]),
    st.sampled_from([None, None, *get_args(Label)]),
    st.sampled_from([None, None, "has an open question"]),
    st.sampled_from([None, None, CLIP, CLIP.model_copy(update={"closely_sampled": False})]),
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(cases, min_size=1, max_size=3), st.booleans())
def test_everything_doubtful_stays(burst, whole):
    verdicts = [verdict for verdict, _ in settle(burst, whole)]
    for case, verdict in zip(burst, verdicts, strict=True):
        assert (verdict == "unreadable") == (case.assessment is None)
        if verdict == "empty":
            assert case.hold is None
            assert case.clip in (None, CLIP)
            assert case.assessment != UNKNOWN
            assert case.label == "empty" or (case.label is None and case.assessment == EMPTY)
            assert not whole or set(verdicts) == {"empty"}


def test_a_kept_frame_keeps_its_burst_unless_that_is_turned_off():
    burst = [Case(EMPTY), Case(ANIMAL)]
    assert settle(burst)[0] == ("keep", KEPT_WITH_BURST)
    assert settle(burst, keep_whole_bursts=False)[0] == ("empty", "looks empty")


def test_a_persons_empty_outranks_the_score():
    assert settle([Case(EMPTY), Case(ANIMAL, "empty")])[1] == ("empty", "labelled empty")
