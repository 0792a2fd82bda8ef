import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpctl.formats.revision import Revision
from mcpctl.formats.text import Splice, spliced

texts = st.text("ab\n", max_size=12)


@pytest.mark.slow
@given(texts, st.data())
def test_the_way_back_leads_to_the_original_after_any_rounds_of_splices(original, data):
    revision = Revision(original)
    for _ in range(data.draw(st.integers(0, 4))):
        spans = st.lists(st.integers(0, len(revision.text)), min_size=2, max_size=2).map(sorted)
        revision.apply(Splice(*span, text) for span, text in data.draw(st.lists(st.tuples(spans, texts))))
    assert spliced(revision.text, revision.way_back()) == original


def test_the_way_back_holds_nothing_of_what_stayed():
    revision = Revision("one KEPT two KEPT three")
    revision.apply([Splice(0, 3, "1"), Splice(18, 23)])
    revision.apply([Splice(7, 10, "2")])
    assert [splice.text for splice in revision.way_back()] == ["one", "two", "three"]
