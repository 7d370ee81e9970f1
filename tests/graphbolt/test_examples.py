"""The examples that train PyG's models, under the torch that PyG works with."""

import pytest


def test_they_learn(environment):
    environment("old").run_suite("examples")


@pytest.mark.slow
def test_compiled_and_on_other_folders(environment):
    environment("old").run_suite("examples", slow=True)
