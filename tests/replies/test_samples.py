import pytest

from physix import InputError
from tests.cases import load_cases
from tests.support.replies import assert_means, read


@pytest.mark.parametrize(
    "case", load_cases("replies") + load_cases("chat_replies"), ids=lambda case: case["kind"]
)
def test_sample_replies_are_read_or_refused(case):
    if case.get("refuse"):
        with pytest.raises(InputError, match=rf"\b{case.get('message_names', '')}\b"):
            read(case["reply"], case["initial"])
    else:
        assert_means(read(case["reply"], case["initial"]), case["means"])
