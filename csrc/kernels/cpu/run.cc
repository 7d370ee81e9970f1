// Runs tasks on the CPU.
#ifdef __linux__
#include <sys/mman.h>
#endif

#include <algorithm>

#include "kernels/cpu/prefetch.h"
#include "kernels/rules/id_table.h"
#include "kernels/rules/rows.h"
#include "kernels/rules/sampling.h"

namespace graphbolt::cpu {
namespace {

// How many items are worth waking a thread for.
template <class Task>
int64_t grain(const Task&) {
  return 4096;
}
int64_t grain(const CountPicks& task) { return task.sampling.weights.given() ? 256 : 2048; }
int64_t grain(const PickEdges&) { return 256; }
int64_t grain(const GatherRows& task) { return 1 + (1 << 17) / (task.row_bytes + kCacheLine); }

// The scattered address that an item reads.
template <class Task>
const void* wanted(const Task& task, int64_t) {
  return &task;
}
const void* wanted(const IdTable& table, int64_t item) {
  return address(table.slots, home_slot(table, id_at(table, item)), sizeof *table.slots);
}
const void* wanted(const EnterIds& task, int64_t item) { return wanted(task.table, item); }
const void* wanted(const FindFirsts& task, int64_t item) { return wanted(task.table, item); }

// Tasks are passed as copies, so that the compiler knows that no output overwrites them.
template <class Task>
void run_range(const Task task, int64_t begin, int64_t end) {
  for (int64_t item = begin; item < end; ++item) {
    if (item + kLookAhead < end) __builtin_prefetch(wanted(task, item + kLookAhead));
    apply(task, item);
  }
}

// A seed's entry in indptr is asked for first, and once that has come, its edges' types or weights.
[[gnu::flatten]] void run_range(const CountPicks task, int64_t begin, int64_t end) {
  const Sampling& sampling = task.sampling;
  const Ids indptr = sampling.indptr;
  const Numbers read = sampling.edge_types.given() ? sampling.edge_types : sampling.weights;
  const int64_t bytes = bytes_of_each(read);
  for (int64_t item = begin; item < end; ++item) {
    if (item + kLookAhead < end) {
      __builtin_prefetch(
          address(indptr.data, sampling.seeds[item + kLookAhead], indptr.wide ? 8 : 4));
      const int64_t nearer = sampling.seeds[item + kLookAhead / 2];
      if (read.given() && nearer >= 0 && nearer < indptr.size - 1) {
        __builtin_prefetch(address(read.data, indptr[nearer], bytes));
        __builtin_prefetch(address(read.data, indptr[nearer + 1], bytes, -bytes));
      }
    }
    apply(task, item);
  }
}

// kBytes is the size of a row, where it is worth knowing at compile time, or 0.
template <int64_t kBytes>
void gather(const GatherRows task, int64_t begin, int64_t end, int64_t ahead) {
  const int64_t bytes = kBytes ? kBytes : task.row_bytes;
  const int64_t head = std::min(bytes, 8 * kCacheLine);  // the hardware follows a longer row
  for (int64_t item = begin; item < end; ++item) {
    if (ahead > 0 && item + ahead < end) {
      const void* later = address(task.source, task.ids[item + ahead], bytes);
      for (int64_t offset = 0; offset < head; offset += kCacheLine) {
        __builtin_prefetch(address(later, offset, 1));
      }
      if (kBytes == 0) __builtin_prefetch(address(later, head - 1, 1));  // rows straddle lines
    }
    const char* row = source_row(task, item);
    if (row != nullptr && bytes > 0) memcpy(task.out + item * bytes, row, bytes);
  }
}

void run_range(const GatherRows& task, int64_t begin, int64_t end, int64_t ahead = 2 * kLookAhead) {
  if (task.row_bytes == 4) return gather<4>(task, begin, end, ahead);
  if (task.row_bytes == 8) return gather<8>(task, begin, end, ahead);
  gather<0>(task, begin, end, ahead / 4);
}

// Picking is arithmetic and gathering is waiting, so the neighbours of one seed are fetched while
// the next seeds are picked, and copied a block at a time.
[[gnu::flatten]] void run_range(const PickEdges task, int64_t begin, int64_t end) {
  constexpr int64_t kBlock = 64, kSeedsAhead = 4;
  const GatherRows& neighbors = task.neighbors;
  for (int64_t block = begin; block < end; block += kBlock) {
    const int64_t block_end = std::min(block + kBlock, end);
    for (int64_t item = block; item < block_end; ++item) {
      if (task.sampling.by_layer && item + kSeedsAhead < end) {  // LABOR reads every neighbour
        const void* first =
            address(neighbors.source, task.ranges[item + kSeedsAhead].begin, neighbors.row_bytes);
        for (int64_t line = 0; line < 4; ++line)
          __builtin_prefetch(address(first, line, kCacheLine));
      }
      apply(task, item);
      const int64_t last = std::min(task.offsets[item + 1], task.offsets[item] + kLookAhead);
      for (int64_t pick = task.offsets[item]; pick < last; ++pick) {
        __builtin_prefetch(address(neighbors.source, neighbors.ids[pick], neighbors.row_bytes));
      }
    }
    run_range(neighbors, task.offsets[block], task.offsets[block_end], 0);
  }
}

}  // namespace

template <class Task>
void run(const Task& task, int64_t n, ParallelFor parallel_for) {
  const Body body = [](const void* erased, int64_t begin, int64_t end) {
    run_range(*static_cast<const Task*>(erased), begin, end);
  };
  parallel_for(n, grain(task), body, &task);
}

#define GB_INSTANTIATE(Task) template void run(const Task&, int64_t, ParallelFor);
GB_FOR_EACH_TASK(GB_INSTANTIATE)

// A large buffer comes fresh from the kernel, and a fault for each 4 kB costs more than filling it.
void expect_writes([[maybe_unused]] void* data, [[maybe_unused]] int64_t bytes) {
#ifdef __linux__
  constexpr uintptr_t kHugePage = 2 << 20;
  const auto address = reinterpret_cast<uintptr_t>(data);
  const uintptr_t begin = (address + kHugePage - 1) / kHugePage * kHugePage;
  const uintptr_t end = (address + static_cast<uintptr_t>(bytes)) / kHugePage * kHugePage;
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
#endif
}

}  // namespace graphbolt::cpu
