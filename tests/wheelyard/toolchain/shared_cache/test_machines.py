"""Real builds that share objects through MinIO."""

import os
import shutil

import pytest

from index_gen.distributions.inspection import sha256_of
from tests.support.extensions import CUDA, FOR_CUDA, KERNEL, extension, paths
from tests.support.programs import wheelyard
from tests.support.s3 import private_bucket
from tests.wheelyard.steps.compile.sample import only_wheel

SEES_NO_CREDENTIALS = """
import os
assert "AWS_ACCESS_KEY_ID" not in os.environ and "testing-secret" not in str(os.environ)
modules = [CppExtension("small._ops", ["ops.cpp"])]
"""
# It compiles with torch's full headers alone, which bring <stack>.
NEEDS_FULL_HEADERS = "#include <torch/torch.h>\nint roll() { return std::stack<int>().size(); }\n"


def build(project, objects, bucket, endpoint=None):
    """Build on a machine whose own objects are in a folder of that name."""
    extension(project, SEES_NO_CREDENTIALS, env={"CCACHE_DIR": str(project.with_name(objects))})
    shared = {"WHEELYARD_SHARED_CACHE": f"s3://{bucket.name}"}
    env = shared | {"AWS_ENDPOINT_URL": endpoint or bucket.endpoint}
    return wheelyard("build", cwd=project, env=env)


@pytest.mark.slow
def test_what_was_compiled_while_the_bucket_was_away_is_shared_later(tmp_path, minio):
    bucket, project = private_bucket(minio), tmp_path / "project"
    away = build(project, "first", bucket, endpoint="http://127.0.0.1:0")
    assert away.stderr.count("warning: the shared cache") == 1
    assert "objects: 1 compiled, 0 reused" in paths(away.stdout)[0]
    assert paths(build(project, "first", bucket).stdout)[0].endswith("0 compiled, 1 reused")
    second = build(project, "second", bucket)
    assert "0 compiled, 1 reused (1 from the shared cache)" in paths(second.stdout)[0]
    assert "shared cache" not in second.stderr


@pytest.mark.slow
def test_a_damaged_object_is_compiled_again_and_replaced(tmp_path, minio):
    bucket, project = private_bucket(minio), tmp_path / "project"
    build(project, "first", bucket)
    good = sha256_of(only_wheel(project / "dist"))
    (entry,) = bucket.client.list_objects_v2(Bucket=bucket.name, Prefix="objects/")["Contents"]
    address = {"Bucket": bucket.name, "Key": entry["Key"]}
    body = bytearray(bucket.client.get_object(**address)["Body"].read())
    body[len(body) // 2] ^= 1
    bucket.client.put_object(Body=bytes(body), **address)
    assert "1 compiled, 0 reused" in paths(build(project, "second", bucket).stdout)[0]
    assert sha256_of(only_wheel(project / "dist")) == good
    assert "(1 from the shared cache)" in paths(build(project, "third", bucket).stdout)[0]


@pytest.mark.slow
def test_a_machine_with_other_paths_and_cores_compiles_nothing(tmp_path, minio):
    """Each has an empty cache, and fetches its own compilers."""
    threads = '], extra_compile_args={"nvcc": ["--threads", os.environ["MAX_JOBS"]]})]'
    body = FOR_CUDA.replace('"kernel.cu"', '"kernel.cu", "full.cpp"').replace("])]", threads)
    files = {"kernel.cu": f"{KERNEL}auto file = __FILE__;", "full.cpp": NEEDS_FULL_HEADERS}
    first, second = tmp_path / "first", tmp_path / "the/second/one"
    shared = f"s3://{private_bucket(minio).name}/objects"
    extension(first / "project", f"import os\n{body}", files, cache=shared, **CUDA)
    shutil.copytree(first, second)
    summaries, all_cores = [], os.sched_getaffinity(0)
    for machine, cores in ((first, all_cores), (second, {min(all_cores)})):
        done = wheelyard(
            "build",
            cwd=machine / "project",
            env={"WHEELYARD_CACHE_DIR": str(machine / "cache"), "AWS_ENDPOINT_URL": minio},
            preexec_fn=lambda at=cores: os.sched_setaffinity(0, at),
        )
        summaries += paths(done.stdout)
        assert list(machine.glob("cache/objects/full-headers/*"))
        shutil.rmtree(machine / "cache")
    assert "3 compiled, 0 reused" in summaries[0]
    assert "0 compiled, 3 reused (3 from the shared cache)" in summaries[1]
    assert len({sha256_of(only_wheel(at / "project/dist")) for at in (first, second)}) == 1
