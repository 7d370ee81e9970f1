// What the ops need of torch, from its C++ API. A library made with it serves one torch minor.
//
// This is compiled once for each torch release, so it includes as little of torch as it can.
#pragma once

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>
#include <torch/version.h>

#include "binding/failure.h"
#include "kernels/tasks.h"

#define GB_ABI "cxx11_abi=" C10_STRINGIZE(_GLIBCXX_USE_CXX11_ABI)
#define GB_LIBRARY(library) TORCH_LIBRARY(graphbolt_native, library)
#define GB_KERNEL(function) (&function)

namespace graphbolt {

using at::kBFloat16, at::kDouble, at::kFloat, at::kHalf;
using at::kBool, at::kByte, at::kChar, at::kInt, at::kLong, at::kShort;
using at::Tensor;
using Dtype = at::ScalarType;
// torch's own exceptions pass through an op, and keep their Python types.
using Caught = Failure;

// Old releases know only c10::optional, and new ones deprecate it.
template <class T>
#if TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR < 3
using Optional = c10::optional<T>;
#else
using Optional = std::optional<T>;
#endif

class DeviceGuard {
 public:
  explicit DeviceGuard(const Tensor& tensor) : guard_(tensor.device()) {}

 private:
  c10::DeviceGuard guard_;
};

// Callers write `api::`, or a function that a later torch gives one of these names would clash.
namespace api {

inline Dtype dtype(const Tensor& tensor) { return tensor.scalar_type(); }
inline std::string dtype_name(const Tensor& tensor) { return c10::toString(api::dtype(tensor)); }
inline std::string device_name(const Tensor& tensor) { return tensor.device().str(); }
inline bool on_one_device(const Tensor& a, const Tensor& b) { return a.device() == b.device(); }
inline bool is_pinned(const Tensor& tensor) { return tensor.is_pinned(); }
inline Tensor contiguous(const Tensor& tensor) { return tensor.contiguous(); }
inline int64_t fetch(const Tensor& ids, int64_t i) { return ids.select(0, i).item().toLong(); }

inline Tensor empty_beside(const Tensor& tensor, const std::vector<int64_t>& shape, Dtype type) {
  return at::empty(shape, at::TensorOptions(tensor.device()).dtype(type));
}

inline void fill(const Tensor& tensor, int value) { tensor.fill_(value); }
inline void copy(const Tensor& target, const Tensor& source) { target.copy_(source); }
inline void accumulate(const Tensor& tensor) { tensor.cumsum_(0); }

inline int num_threads() { return at::get_num_threads(); }

inline void parallel_for(int64_t n, int64_t grain, cpu::Body body, const void* task) {
  at::parallel_for(0, n, grain, [=](int64_t begin, int64_t end) { body(task, begin, end); });
}

}  // namespace api
}  // namespace graphbolt
