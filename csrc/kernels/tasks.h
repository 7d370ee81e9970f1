// All that the binding knows of the kernels. A task is plain data; running it applies its rule
// (rules/) to the items 0..n-1, in any order, on the CPU's threads or on a GPU.
//
// Nothing here depends on torch or on libstdc++'s ABI flag, so one set of kernel objects serves
// every torch release. A change to this file compiles the binding again for each of them.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define GB_RULE __host__ __device__ inline
#else
#define GB_RULE inline
#endif

namespace graphbolt {

// A span of int32 or int64. The width is tested at run time: the branch always goes the same way,
// and each kernel is compiled once instead of once for each mix of types.
struct Ids {
  void* data;
  int64_t size;
  bool wide;

  GB_RULE int64_t operator[](int64_t i) const {
    return wide ? static_cast<const int64_t*>(data)[i] : static_cast<const int32_t*>(data)[i];
  }
  GB_RULE void set(int64_t i, int64_t value) const {
    if (wide) {
      static_cast<int64_t*>(data)[i] = value;
    } else {
      static_cast<int32_t*>(data)[i] = static_cast<int32_t>(value);
    }
  }
};

// A number for each edge, or none at all.
struct Numbers {
  // clang-format off
  enum class Type {
    kNone, kUint8, kInt8, kInt16, kInt32, kInt64, kFloat16, kBfloat16, kFloat32, kFloat64
  };
  // clang-format on
  const void* data;
  Type type;

  GB_RULE bool given() const { return type != Type::kNone; }
};

enum class Problem { kBadId, kBadIndptr, kBadWeight };

// Where a rule reports bad input. The lowest item wins, so every device gives the same error.
struct Fault {
  static constexpr uint64_t kNone = ~uint64_t{0};
  static constexpr int kProblemBits = 2;
  uint64_t* word;  // item << kProblemBits | problem
};

struct Sampling {
  Ids indptr;
  Ids indices;
  Numbers weights;
  Numbers edge_types;  // if given, they rise among each node's edges
  int64_t edge_type;   // and only edges of this one count
  Ids seeds;
  int64_t fanout;  // -1 takes all
  bool replace;
  bool by_layer;  // LABOR
  uint64_t key;
};

struct EdgeRange {
  int64_t begin;
  int64_t end;
};

// For each seed: the edges that it chooses from, and how many of them it gets.
struct CountPicks {
  Sampling sampling;
  EdgeRange* ranges;
  int64_t* counts;
  Fault fault;
};

// For each of `ids`: copies that row of `source`.
struct GatherRows {
  const char* source;
  int64_t num_rows;
  int64_t row_bytes;
  Ids ids;
  char* out;
  Fault fault;
};

// For each seed, once CountPicks has found no fault: chooses its edges, and gathers their sources.
struct PickEdges {
  Sampling sampling;
  const EdgeRange* ranges;
  const int64_t* offsets;
  double* scratch;       // one for each pick, if needs_scratch()
  GatherRows neighbors;  // seed i's edges are written to its ids, from offsets[i] on
};

inline bool needs_scratch(const Sampling& sampling) {
  const bool races = sampling.by_layer || (sampling.weights.given() && !sampling.replace);
  return races && sampling.fanout >= 0;
}

// For each row of `indptr`: writes the row's number over its range of `out`.
struct ExpandRows {
  Ids indptr;
  Ids out;
  Fault fault;
};

// Maps an id to its first position among the items, which are `seeds` and then `ids`.
struct IdTable {
  static constexpr uint32_t kEmpty = ~uint32_t{0};
  Ids seeds;
  Ids ids;
  int64_t min_id;
  int64_t max_id;
  uint32_t* slots;  // table_size() of them, all kEmpty at first
  int64_t num_slots;
};

int64_t table_size(int64_t num_items, int64_t min_id, int64_t max_id);

// For each item: enters it in the table.
struct EnterIds {
  IdTable table;
  Fault fault;
};

// For each item: its id's first position, and 1 if it is a seed or is at that position, else 0.
struct FindFirsts {
  IdTable table;
  int32_t* firsts;
  int32_t* kept;
};

// For each item, given the running sum of `kept`: its part of the result.
struct Relabel {
  IdTable table;
  const int32_t* firsts;
  const int32_t* kept_so_far;
  Ids unique;
  Ids compacted;
};

// For each of `queries`: whether the table has it.
struct LookUp {
  IdTable table;
  Ids queries;
  bool* found;
};

// For one item: the last of `sums`, or -1 after a fault. So the host learns both by waiting once.
struct TotalOrFault {
  Ids sums;
  Fault fault;
  int64_t* out;
};

// clang-format off
#define GB_FOR_EACH_TASK(X)                                                        \
  X(CountPicks) X(PickEdges) X(GatherRows) X(ExpandRows) X(EnterIds) X(FindFirsts) \
  X(Relabel) X(LookUp) X(TotalOrFault)
// clang-format on

namespace cpu {

// Calls `body` on ranges that cover 0..n, of about `grain` items or more. The caller lends its own
// threads this way, so the kernels obey torch.set_num_threads and bring no second pool.
using Body = void (*)(const void* task, int64_t begin, int64_t end);
using ParallelFor = void (*)(int64_t n, int64_t grain, Body body, const void* task);

template <class Task>
void run(const Task& task, int64_t n, ParallelFor parallel_for);

// EnterIds, FindFirsts and Relabel in one pass on one thread. `unique` has room for every item;
// the result is how many it holds.
int64_t compact_in_one_pass(const IdTable& table, Ids unique, Ids compacted, Fault fault);
bool one_pass_is_faster(int64_t num_items, int num_threads);

// Advice about a buffer that is about to be written whole.
void expect_writes(void* data, int64_t bytes);

}  // namespace cpu

namespace cuda {

struct Stream {
  int device;
  void* handle;         // a cudaStream_t
  int64_t max_threads;  // 0 for no limit
};

// Queues the task. The result is null, or the reason why it could not be queued.
template <class Task>
const char* run(const Task& task, int64_t n, Stream stream);

}  // namespace cuda
}  // namespace graphbolt
