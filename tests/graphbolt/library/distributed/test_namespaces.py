"""The example on two machines, which are network namespaces with a virtual cable between them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[4] / "examples"
# It starts in a namespace of its own, so the machine's own network is neither changed nor reached.
TWO_MACHINES = """
machine() {
  ip link set lo up
  ip address add 192.0.2.$(($1 + 1))/24 dev cable$1
  ip link set cable$1 up
  cd machine$1
  readlink /proc/self/ns/net > namespace
  GLOO_SOCKET_IFNAME=cable$1 "$PYTHON" -m torch.distributed.run --nnodes=2 --node-rank=$1 \\
    --master-addr=192.0.2.1 --local-addr=192.0.2.$(($1 + 1)) "$EXAMPLE" train parts
}
export -f machine
mkfifo made plugged
unshare --net bash -ec 'echo > made; read < plugged; machine 1' &
second=$!
read < made
ip link add name cable0 type veth peer name cable1 netns $second
echo > plugged
machine 0
wait $second
"""


@pytest.mark.slow
def test_the_example_is_as_accurate_on_two_machines(tmp_path):
    example = EXAMPLES / "distributed_node_classification.py"
    settings = os.environ | {"PYTHON": sys.executable, "EXAMPLE": str(example)}

    def run(*command):
        options = {"env": settings | {"OMP_NUM_THREADS": "1"}, "cwd": tmp_path, "timeout": 600}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def accuracy(output):
        return float(re.search(r"test accuracy ([\d.]+)", output)[1])

    run(sys.executable, EXAMPLES / "make_dataset.py", "nodes", "data")
    run(sys.executable, example, "partition", "data", "parts", "2")
    for rank in (0, 1):  # each has only its own part
        others = shutil.ignore_patterns(f"*part{1 - rank}*")
        shutil.copytree(tmp_path / "parts", tmp_path / f"machine{rank}/parts", ignore=others)
    assert len(list(tmp_path.glob("machine0/parts/*"))) < len(list(tmp_path.glob("parts/*")))

    isolated = ["unshare", "--user", "--map-root-user", "--net"]
    together = accuracy(run(*isolated, "bash", "-ec", TWO_MACHINES))
    alone = accuracy(run(sys.executable, EXAMPLES / "node_classification.py", "data"))
    print(f"accuracy: {together} on two machines, {alone} in one process")
    assert len({file.read_text() for file in tmp_path.glob("machine*/namespace")}) == 2
    assert alone > 0.9
    assert abs(together - alone) <= 0.02
