// Runs tasks on a GPU. The rules are the host's own; this file only spreads items over threads.
#include <cuda_runtime.h>

#include <algorithm>

#include "kernels/rules/id_table.h"
#include "kernels/rules/rows.h"
#include "kernels/rules/sampling.h"

// No anonymous namespace: nvcc would name it after the file's path, and builds would differ.
namespace graphbolt::cuda {

constexpr int64_t kBlockThreads = 256;
constexpr int64_t kMaxThreads = int64_t{1} << 24;

template <class Task>
__global__ void __launch_bounds__(kBlockThreads) for_each_item(const Task task, int64_t n) {
  const int64_t stride = int64_t{gridDim.x} * blockDim.x;
  for (int64_t item = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; item < n; item += stride) {
    apply(task, item);
  }
}

// The team of rules/team.h. All its lanes take the same branches to these calls.
struct Warp {
  static constexpr int kSize = 32;
  static constexpr uint32_t kAllLanes = ~uint32_t{0};
  __device__ int lane() const { return static_cast<int>(threadIdx.x % kSize); }
  __device__ uint32_t vote(bool yes) const { return __ballot_sync(kAllLanes, yes); }
  __device__ double from_lane(double value, int lane) const {
    return __shfl_sync(kAllLanes, value, lane);
  }
  __device__ void meet() const { __syncwarp(kAllLanes); }
};

template <class Task>
__global__ void __launch_bounds__(kBlockThreads) warp_for_each_item(const Task task, int64_t n) {
  constexpr int64_t kBlockWarps = kBlockThreads / Warp::kSize;
  const int64_t first = blockIdx.x * kBlockWarps + threadIdx.x / Warp::kSize;
  for (int64_t item = first; item < n; item += gridDim.x * kBlockWarps) apply(task, item, Warp{});
}

template <class Task>
cudaError_t launch_warps(const Task& task, int64_t n, Stream stream) {
  if (n == 0) return cudaSuccess;
  const int64_t threads = std::min(n * Warp::kSize, kMaxThreads);
  const int64_t blocks = (threads + kBlockThreads - 1) / kBlockThreads;
  warp_for_each_item<<<static_cast<unsigned>(blocks), static_cast<unsigned>(kBlockThreads), 0,
                       static_cast<cudaStream_t>(stream.handle)>>>(task, n);
  return cudaGetLastError();
}

template <class Task>
cudaError_t launch(const Task& task, int64_t n, Stream stream) {
  if (n == 0) return cudaSuccess;  // CUDA refuses an empty grid
  const int64_t limit =
      stream.max_threads > 0 ? std::min(stream.max_threads, kMaxThreads) : kMaxThreads;
  const int64_t threads = std::min(limit, kBlockThreads);
  const int64_t blocks = std::min((n + threads - 1) / threads, limit / threads);
  for_each_item<<<static_cast<unsigned>(blocks), static_cast<unsigned>(threads), 0,
                  static_cast<cudaStream_t>(stream.handle)>>>(task, n);
  return cudaGetLastError();
}

cudaError_t launch(const GatherRows& task, int64_t n, Stream stream) {
  return split_into_words(task, n, [&](const auto& words, int64_t num_words) {
    return launch(words, num_words, stream);
  });
}

cudaError_t launch(const ExpandRows& task, int64_t n, Stream stream) {
  const bool long_rows = task.out.size > n * Warp::kSize / 4;
  return long_rows ? launch_warps(task, n, stream) : launch<ExpandRows>(task, n, stream);
}

cudaError_t launch(const CountPicks& task, int64_t n, Stream stream) {
  const bool weighted = task.sampling.weights.given();
  return weighted ? launch_warps(task, n, stream) : launch<CountPicks>(task, n, stream);
}

cudaError_t launch(const PickEdges& task, int64_t n, Stream stream) {
  const cudaError_t status = reads_every_edge(task.sampling) ? launch_warps(task, n, stream)
                                                             : launch<PickEdges>(task, n, stream);
  return status == cudaSuccess ? launch(task.neighbors, task.neighbors.ids.size, stream) : status;
}

template <class Task>
const char* run(const Task& task, int64_t n, Stream stream) {
  // This library has its own, static, runtime. It shares the device's primary context with torch's
  // runtime, and so its streams and pointers.
  cudaError_t status = cudaSetDevice(stream.device);
  if (status == cudaSuccess) status = launch(task, n, stream);
  if (status == cudaSuccess) return nullptr;
  cudaGetLastError();  // so that the next launch is not blamed
  return cudaGetErrorString(status);
}

#define GB_INSTANTIATE(Task) template const char* run(const Task&, int64_t, Stream);
GB_FOR_EACH_TASK(GB_INSTANTIATE)

}  // namespace graphbolt::cuda
