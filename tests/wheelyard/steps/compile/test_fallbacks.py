"""What the fast path cannot do is done the slow way, with a line that says why."""

import pytest

from tests.support.extensions import CUDA, FOR_CPU, evaluate, extension, paths
from tests.support.marks import slow
from tests.support.programs import wheelyard
from tests.wheelyard.steps.compile.sample import only_wheel

pytestmark = pytest.mark.heavy

ANSWER = "more['description'] = f'answer {answer}'\n" + FOR_CPU
IN_A_CHILD = """
import subprocess, sys
program = "import torch; print(int(torch.arange(4).sum()))"
answer = subprocess.run([sys.executable, "-c", program], stdout=-1, text=True).stdout.strip() or 0
"""


@pytest.mark.parametrize(
    ("code", "question"),
    [
        slow("answer = int(torch.arange(4).sum())\n", "torch.arange", id="computes"),
        slow(
            "try:\n    import torch.nn\n    answer = 6\nexcept BaseException:\n    answer = 0\n",
            "torch.nn",
            id="hides it in try",
        ),
        slow(IN_A_CHILD, "torch.arange", id="hides it in a child process"),
    ],
)
def test_a_question_for_a_real_torch_gets_its_true_answer(tmp_path, code, question):
    done = wheelyard("release", "--no-test", cwd=extension(tmp_path, code + ANSWER))
    assert paths(done.stdout)[0].startswith(f"a real torch, as the project asks for {question};")
    (metadata,) = tmp_path.glob("site/*/*/*.metadata")
    assert "Summary: answer 6\n" in metadata.read_text()


@pytest.mark.slow
def test_a_build_requirement_that_depends_on_torch_gets_the_cells(tmp_path):
    done = wheelyard("build", cwd=extension(tmp_path, build_requires=["torch-optimizer"]))
    assert "a real torch, as one of its build requirements depends on torch" in done.stdout


def test_a_failure_is_not_lost_when_no_real_torch_can_be_had(tmp_path):
    project = extension(tmp_path, "raise SystemExit('error: no luck')", variants="cu130")
    failed = wheelyard("build", cwd=project, expect=1).stdout
    assert "error: no luck" in failed
    assert "then, for a real torch: cannot get torch 2.16.0+cu130" in failed
    assert "log: dist/torch-2.16/cu130/build-linux-x86_64.log" in failed


MODULE_IN_CUDA = """\
#include <torch/extension.h>
__global__ void twice(float* values) { values[threadIdx.x] *= 2; }
torch::Tensor doubled(torch::Tensor values, std::optional<torch::Dtype> type) {
  if (values.is_cuda()) twice<<<1, values.numel()>>>(values.data_ptr<float>());
  return (values * 2).to(type.value_or(torch::kFloat));
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("doubled", &doubled); }
"""


@pytest.mark.slow
def test_a_cu_file_that_holds_the_pybind11_module_gets_torchs_type_casters(tmp_path):
    body = 'modules = [CUDAExtension("small._ops", ["kernel.cu"])]'
    project = extension(tmp_path, body, {"kernel.cu": MODULE_IN_CUDA}, **CUDA)
    assert "headers: 1 lean, 0 full" in wheelyard("release", "--no-test", cwd=project).stdout
    result = evaluate(only_wheel(project / "site"), "ops.doubled(torch.ones(1), torch.int32)")
    assert result == "tensor([2], dtype=torch.int32)"


NEURAL = """\
#include <torch/extension.h>
torch::Tensor rectified(torch::Tensor values) { return torch::nn::ReLU()(values); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("rectified", &rectified); }
"""


@pytest.mark.slow
def test_a_file_that_needs_torch_nn(tmp_path):
    project = extension(tmp_path, files={"ops.cpp": NEURAL})
    wheelyard("release", "--no-test", cwd=project)
    result = evaluate(only_wheel(project / "site"), "ops.rectified(torch.tensor([-1.0, 2.0]))")
    assert result == "tensor([0., 2.])"


@pytest.mark.slow
def test_a_file_that_fails_with_lean_headers_gets_the_full_ones_and_is_remembered(tmp_path):
    source = (
        "#include <torch/torch.h>\nint roll() { return std::stack<int>().size(); }  // no <stack>\n"
    )
    body = 'modules = [CppExtension("small._ops", ["ops.cpp", "roll.cpp"])]'
    for folder, objects in (("first", ""), ("second", "0 compiled, 2 reused")):
        project = extension(tmp_path / folder, body, {"roll.cpp": source})
        (path,) = paths(wheelyard("build", cwd=project).stdout)
        assert f"objects: {objects}" in path
        assert "headers: 0 lean, 1 full" in path
        (log,) = project.glob("dist/*/*/build-*.log")
        assert "roll.cpp needs torch's full headers: stack" in log.read_text()
