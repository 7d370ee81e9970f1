// Picking edges with equal chances. No rule needs memory beyond its output.
#pragma once

#include "kernels/rules/picks.h"

namespace graphbolt::uniform {

template <class Team>
GB_RULE void take_all(const Team& team, const Picks& picks) {
  for (int64_t pick = team.lane(); pick < picks.count; pick += Team::kSize) picks.set(pick, pick);
}

GB_RULE void with_replacement(const Picks& picks) {
  for (int64_t pick = 0; pick < picks.count; ++pick) {
    picks.set(pick, picks.draws.below(pick, picks.degree));
  }
}

// Floyd's algorithm: draw from a range that grows by one, and on a repeat take its newest member.
// A bit for each edge modulo 64 rules out most repeats, and decides them all up to degree 64.
GB_RULE void floyd(const Picks& picks) {
  uint64_t seen = 0;
  for (int64_t pick = 0; pick < picks.count; ++pick) {
    const int64_t newest = picks.degree - picks.count + pick;
    const int64_t drawn = picks.draws.below(pick, newest + 1);
    bool repeat = seen >> (drawn & 63) & 1;
    if (picks.degree > 64 && repeat) {
      repeat = false;
      for (int64_t earlier = 0; earlier < pick; ++earlier) repeat |= picks.get(earlier) == drawn;
    }
    const int64_t edge = drawn + (newest - drawn) * repeat;  // a branch here is often mispredicted
    seen |= uint64_t{1} << (edge & 63);
    picks.set(pick, edge);
  }
}

// Selection sampling: each edge in turn is taken with the chance (still wanted) / (still left).
GB_RULE void sweep(const Picks& picks) {
  for (int64_t edge = 0, pick = 0; pick < picks.count; ++edge) {
    if (picks.draws.below(edge, picks.degree - edge) < picks.count - pick) picks.set(pick++, edge);
  }
}

GB_RULE void without_replacement(const Picks& picks) {
  // Floyd's costs count^2 / 2 comparisons; the sweep costs a draw, worth about 8, for each edge.
  if (picks.count <= 16 || picks.count / 16 <= picks.degree / picks.count) {
    floyd(picks);
  } else {
    sweep(picks);
  }
}

}  // namespace graphbolt::uniform
