import pytest

from subsemble.learners import Learner
from subsemble.runtime.tags import saved_as


def test_duplicate_tag_or_learner_name_is_rejected():
    with pytest.raises(ValueError, match=r"'Ridge'.*already"):
        saved_as("Ridge")(type("Other", (), {}))
    with pytest.raises(ValueError, match=r"'ridge'.*already"):
        type("Other", (Learner,), {"name": "ridge"})
