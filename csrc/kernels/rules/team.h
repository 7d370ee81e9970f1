// The threads that work on one item: one on the CPU, and a warp on a GPU, where a node with a
// million edges would otherwise hold up everything. Every member of a team runs the whole rule, and
// the result does not depend on the team's size.
#pragma once

#include "kernels/tasks.h"

namespace graphbolt {

// A team of one. Any other team has these members too, and at most 32 lanes.
struct Alone {
  static constexpr int kSize = 1;
  GB_RULE int lane() const { return 0; }
  // A bit for each lane that says yes.
  GB_RULE uint32_t vote(bool yes) const { return yes; }
  // The value that the given lane passes.
  GB_RULE double from_lane(double value, int) const { return value; }
  // Waits for all lanes, and shows each what the others wrote.
  GB_RULE void meet() const {}
};

GB_RULE int count_bits(uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return __builtin_popcount(bits);
#endif
}

// How many of the items 0..n-1 pass `test`.
template <class Team, class Test>
GB_RULE int64_t count_if(const Team& team, int64_t n, Test test) {
  int64_t count = 0;
  for (int64_t first = 0; first < n; first += Team::kSize) {
    const int64_t item = first + team.lane();
    const uint32_t votes = team.vote(item < n && test(item));
    count += Team::kSize == 1 ? votes : count_bits(votes);
  }
  return count;
}

// Calls `visit(item, value_of(item))` in every lane, in order, for the items 0..n-1 whose value is
// `wanted`. The lanes find the values side by side. `visit` may narrow what is wanted.
template <class Team, class ValueOf, class Wanted, class Visit>
GB_RULE void scan(const Team& team, int64_t n, ValueOf value_of, Wanted wanted, Visit visit) {
  for (int64_t first = 0; first < n; first += Team::kSize) {
    const int64_t item = first + team.lane();
    const double own = item < n ? value_of(item) : 0;
    const uint32_t votes = team.vote(item < n && wanted(own));
    for (int lane = 0; lane < Team::kSize && votes >> lane; ++lane) {
      if (!(votes >> lane & 1)) continue;
      const double value = team.from_lane(own, lane);
      if (wanted(value)) visit(first + lane, value);
    }
  }
}

}  // namespace graphbolt
