// Gathering and expanding one row.
#pragma once

#include <cstring>

#include "kernels/rules/atomics.h"
#include "kernels/rules/team.h"

namespace graphbolt {

// The row that `item` asks for; null, with a report, if there is none.
GB_RULE const char* source_row(const GatherRows& task, int64_t item) {
  const int64_t row = task.ids[item];
  if (row >= 0 && row < task.num_rows) return task.source + row * task.row_bytes;
  report(task.fault, item, Problem::kBadId);
  return nullptr;
}

// A GPU gives each thread one word of the output, not one row: neighbouring threads then read
// neighbouring addresses, which the bus to pinned host memory merges into whole requests.
template <class Word>
struct GatherWords {
  GatherRows rows;
  int64_t words_per_row;  // at least 1, so that the ids of empty rows are checked too
};

template <class Word>
GB_RULE void apply(const GatherWords<Word>& task, int64_t word) {
  const int64_t item = word / task.words_per_row, column = word - item * task.words_per_row;
  const char* row = source_row(task.rows, item);
  if (row == nullptr || task.rows.row_bytes == 0) return;
  reinterpret_cast<Word*>(task.rows.out)[word] = reinterpret_cast<const Word*>(row)[column];
}

struct alignas(16) WideWord {
  uint64_t low, high;
};

// Calls `launch(task, n)` with the widest word to which all rows are aligned.
template <class Launch>
auto split_into_words(const GatherRows& rows, int64_t num_items, Launch launch) {
  const auto with = [&](auto word) {
    const int64_t words = rows.row_bytes ? rows.row_bytes / int64_t{sizeof word} : 1;
    return launch(GatherWords<decltype(word)>{rows, words}, num_items * words);
  };
  const uintptr_t bits = reinterpret_cast<uintptr_t>(rows.source) |
                         reinterpret_cast<uintptr_t>(rows.out) |
                         static_cast<uintptr_t>(rows.row_bytes);
  if (bits % 16 == 0) return with(WideWord{});
  if (bits % 4 == 0) return with(uint32_t{});
  if (bits % 2 == 0) return with(uint16_t{});
  return with(uint8_t{});
}

template <class Team = Alone>
GB_RULE void apply(const ExpandRows& task, int64_t row, const Team& team = {}) {
  const int64_t begin = task.indptr[row], end = task.indptr[row + 1];
  if (begin < 0 || end < begin || end > task.out.size || (row == 0 && begin != 0)) {
    return report(task.fault, row, Problem::kBadIndptr);
  }
  for (int64_t i = begin + team.lane(); i < end; i += Team::kSize) task.out.set(i, row);
}

}  // namespace graphbolt
