// Relaxed atomics, spelt once for the host and the device. The end of a task orders the rest.
#pragma once

#include "kernels/tasks.h"

namespace graphbolt {

// Stores `value` if `*place` holds `expected`, and returns what it held.
GB_RULE uint32_t exchange_if(uint32_t* place, uint32_t expected, uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(place, expected, value);
#else
  const uint32_t held = __atomic_load_n(place, __ATOMIC_RELAXED);
  if (held != expected) return held;  // spares the locked instruction
  __atomic_compare_exchange_n(place, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
#endif
}

template <class Word>
GB_RULE void lower_to(Word* place, Word value) {
#ifdef __CUDA_ARCH__
  atomicMin(place, value);
#else
  Word held = __atomic_load_n(place, __ATOMIC_RELAXED);
  while (value < held && !__atomic_compare_exchange_n(place, &held, value, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED)) {
  }
#endif
}

GB_RULE void report(Fault fault, int64_t item, Problem problem) {
  using Word = unsigned long long;  // CUDA has no atomicMin for uint64_t, an unsigned long
  lower_to(reinterpret_cast<Word*>(fault.word),
           static_cast<Word>(item) << Fault::kProblemBits | static_cast<Word>(problem));
}

GB_RULE void apply(const TotalOrFault& task, int64_t) {
  const int64_t total = task.sums.size > 0 ? task.sums[task.sums.size - 1] : 0;
  *task.out = *task.fault.word == Fault::kNone ? total : -1;
}

}  // namespace graphbolt
