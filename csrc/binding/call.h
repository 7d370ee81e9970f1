// What every op needs: tensors as spans, a place to run tasks, and the faults that they report.
#pragma once

#ifdef GB_STABLE_ABI
#include "binding/stable_abi.h"
#else
#include "binding/cxx_api.h"
#endif

namespace graphbolt {

template <class T>
T* data(const Tensor& tensor) {
  return static_cast<T*>(tensor.data_ptr());
}

inline Ids span(const Tensor& ids) {
  return {ids.data_ptr(), ids.numel(), api::dtype(ids) == kLong};
}

inline Tensor checked_ids(const Tensor& ids, const char* name) {
  GB_CHECK(TypeError, api::dtype(ids) == kInt || api::dtype(ids) == kLong, name,
           " must be int32 or int64, not ", api::dtype_name(ids));
  GB_CHECK(ValueError, ids.dim() == 1, name, " must have one dimension, not ", ids.dim());
  return api::contiguous(ids);
}

inline int64_t element(const Tensor& ids, int64_t i) {
  return ids.is_cpu() ? span(ids)[i] : api::fetch(ids, i);
}

struct Report {
  int64_t item;
  Problem problem;
  explicit operator bool() const { return item >= 0; }
};

// One call of an op, on one device. Python passes in torch's current stream, because asking for it
// here would need libc10_cuda, and the library would then not load under a CPU torch.
class Call {
 public:
  Call(const Tensor& ids, int64_t stream)
      : ids_(ids), on_gpu_(ids.is_cuda()), guard_(ids), stream_(stream) {
    GB_CHECK(ValueError, on_gpu() || ids.is_cpu(), "graphbolt runs on the CPU or on CUDA, not on ",
             api::device_name(ids));
    if (on_gpu()) gpu_fault_ = full(1, kLong, -1);
  }

  bool on_gpu() const { return on_gpu_; }

  void require_readable(const Tensor& tensor, const char* name) const {
    const bool mapped =
        on_gpu() && tensor.is_cpu() && (tensor.numel() == 0 || api::is_pinned(tensor));
    GB_CHECK(ValueError, mapped || api::on_one_device(tensor, ids_), name, " is on ",
             api::device_name(tensor), " but the ids are on ", api::device_name(ids_),
             "; put both on one device, or pin the host's tensor for a GPU to read");
  }

  Tensor empty(const std::vector<int64_t>& shape, Dtype type) const {
    Tensor result = api::empty_beside(ids_, shape, type);
    if (!on_gpu()) cpu::expect_writes(result.data_ptr(), result.numel() * result.element_size());
    return result;
  }

  Tensor full(int64_t size, Dtype type, int value) const {
    Tensor result = empty({size}, type);
    api::fill(result, value);
    return result;
  }

  template <class Task>
  void run(const Task& task, int64_t n, int64_t max_gpu_threads = 0) const {
    if (!on_gpu()) return cpu::run(task, n, api::parallel_for);
    const cuda::Stream stream{ids_.get_device(), reinterpret_cast<void*>(stream_), max_gpu_threads};
    const char* error = cuda::run(task, n, stream);
    GB_CHECK(RuntimeError, error == nullptr, "cannot run a CUDA kernel: ", error);
  }

  Fault fault() { return {on_gpu() ? data<uint64_t>(gpu_fault_) : &cpu_fault_}; }

  // Waits for the tasks so far, which also keeps pinned inputs alive for as long as they are read.
  Report wait() const {
    const uint64_t word = on_gpu() ? static_cast<uint64_t>(element(gpu_fault_, 0)) : cpu_fault_;
    if (word == Fault::kNone) return {-1, {}};
    return {static_cast<int64_t>(word >> Fault::kProblemBits),
            static_cast<Problem>(word % (1 << Fault::kProblemBits))};
  }

  // Waits for the tasks so far, and gives the last of some running sums; or -1 after a fault.
  int64_t wait_for_total(const Tensor& sums) {
    if (!on_gpu()) {
      int64_t total;
      run(TotalOrFault{span(sums), fault(), &total}, 1);
      return total;
    }
    const Tensor result = empty({1}, kLong);
    run(TotalOrFault{span(sums), fault(), data<int64_t>(result)}, 1);
    return element(result, 0);
  }

 private:
  Tensor ids_;
  bool on_gpu_;
  DeviceGuard guard_;
  int64_t stream_;
  Tensor gpu_fault_;
  uint64_t cpu_fault_ = Fault::kNone;
};

}  // namespace graphbolt
