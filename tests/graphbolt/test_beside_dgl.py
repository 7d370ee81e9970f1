"""graphbolt beside DGL 2.1.0, in one process."""


def test_it_gives_what_dgl_gives(environment):
    environment("old").run_suite("beside_dgl")
