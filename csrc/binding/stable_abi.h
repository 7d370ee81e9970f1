// The names of cxx_api.h, from torch's stable ABI. A library made with it serves later minors too,
// and needs only C functions of torch, so its compiler need not be torch's.
#pragma once

// 2.10 is the first release whose stable ABI has threads, lists and strings.
#define TORCH_TARGET_VERSION ((2ULL << 56) | (10ULL << 48))

#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

#include "binding/failure.h"
#include "kernels/tasks.h"

#define GB_ABI "stable=1"
#define GB_LIBRARY(library) STABLE_TORCH_LIBRARY(graphbolt_native, library)
#define GB_KERNEL(function) TORCH_BOX(function)

namespace graphbolt {

using torch::stable::Tensor;
// torch's number for a type. These headers' ScalarType refuses the types of later releases.
using Dtype = int32_t;
// On Windows, an exception that leaves the library ends the process.
using Caught = std::exception;

template <class T>
using Optional = std::optional<T>;

inline const Dtype kBFloat16 = aoti_torch_dtype_bfloat16();
inline const Dtype kBool = aoti_torch_dtype_bool();
inline const Dtype kByte = aoti_torch_dtype_uint8();
inline const Dtype kChar = aoti_torch_dtype_int8();
inline const Dtype kDouble = aoti_torch_dtype_float64();
inline const Dtype kFloat = aoti_torch_dtype_float32();
inline const Dtype kHalf = aoti_torch_dtype_float16();
inline const Dtype kInt = aoti_torch_dtype_int32();
inline const Dtype kLong = aoti_torch_dtype_int64();
inline const Dtype kShort = aoti_torch_dtype_int16();

class DeviceGuard {
 public:
  explicit DeviceGuard(const Tensor& tensor) {
    if (tensor.is_cuda()) guard_.emplace(tensor.get_device_index());
  }

 private:
  std::optional<torch::stable::accelerator::DeviceGuard> guard_;
};

namespace api {

inline Dtype dtype(const Tensor& tensor) {
  Dtype type;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_dtype(tensor.get(), &type));
  return type;
}

inline std::string dtype_name(const Tensor& tensor) {
  return torch::headeronly::toString(
      static_cast<torch::headeronly::ScalarType>(api::dtype(tensor)));
}

inline std::string device_name(const Tensor& tensor) {
  if (tensor.is_cuda()) return text("cuda:", tensor.get_device_index());
  return tensor.is_cpu() ? "cpu" : "another kind of device";
}

inline bool on_one_device(const Tensor& a, const Tensor& b) {
  if (a.is_cpu()) return b.is_cpu();
  return a.is_cuda() && b.is_cuda() && a.get_device_index() == b.get_device_index();
}

// Calls an op that the headers do not wrap.
template <class Result, class... Arguments>
Result call_aten(const char* name, const Arguments&... arguments) {
  StableIValue stack[] = {torch::stable::detail::from(arguments)...};
  TORCH_ERROR_CODE_CHECK(torch_call_dispatcher(name, "", stack, TORCH_ABI_VERSION));
  return torch::stable::detail::to<Result>(stack[0]);
}

inline bool is_pinned(const Tensor& tensor) {
  return call_aten<bool>("aten::is_pinned", tensor, std::nullopt);
}

inline Tensor contiguous(const Tensor& tensor) {
  return tensor.is_contiguous() ? tensor : torch::stable::contiguous(tensor);
}

inline int64_t fetch(Tensor ids, int64_t i) {
  int64_t value;
  TORCH_ERROR_CODE_CHECK(aoti_torch_item_int64(torch::stable::select(ids, 0, i).get(), &value));
  return value;
}

inline Tensor empty_beside(const Tensor& tensor, const std::vector<int64_t>& shape, Dtype type) {
  AtenTensorHandle result;
  const bool failed = aoti_torch_aten_new_empty(tensor.get(), shape.data(), shape.size(), &type,
                                                nullptr, nullptr, 0, nullptr, &result);
  GB_CHECK(RuntimeError, !failed, "cannot allocate the result on ", api::device_name(tensor));
  return Tensor(result);
}

inline void fill(const Tensor& tensor, int value) { torch::stable::fill_(tensor, value); }

inline void copy(const Tensor& target, const Tensor& source) {
  TORCH_ERROR_CODE_CHECK(aoti_torch_copy_(target.get(), source.get(), /*non_blocking=*/0));
}

inline void accumulate(const Tensor& tensor) {
  call_aten<Tensor>("aten::cumsum_", tensor, int64_t{0}, std::nullopt);
}

inline int num_threads() { return static_cast<int>(torch::stable::get_num_threads()); }

inline void parallel_for(int64_t n, int64_t grain, cpu::Body body, const void* task) {
  torch::stable::parallel_for(0, n, grain,
                              [=](int64_t begin, int64_t end) { body(task, begin, end); });
}

}  // namespace api
}  // namespace graphbolt
