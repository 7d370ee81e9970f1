"""graphbolt.distributed, on real ranks that meet on loopback."""

import pytest


def test_under_the_old_torch(environment):
    environment("old").run_suite("distributed")


@pytest.mark.slow
def test_under_the_new_torch(environment):
    environment("new").run_suite("distributed")


@pytest.mark.slow
def test_the_example_and_more_ranks(environment):
    environment("old").run_suite("distributed", slow=True)
