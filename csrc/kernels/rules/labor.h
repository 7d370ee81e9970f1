// Layer-neighbour sampling, LABOR-0 (Balin and Catalyurek, NeurIPS 2023). The draws belong to the
// neighbours, not to the seeds, so seeds that share neighbours tend to pick the same ones.
#pragma once

#include "kernels/rules/weighted.h"

namespace graphbolt::labor {

// Stands for weighted::Shares where there are no weights.
struct EqualShares {
  GB_RULE double delay(int64_t, double time) const { return time; }
};

template <class Team, class Shares>
GB_RULE void pick(const Team& team, const Picks& picks, const Sampling& sampling,
                  const Shares& shares, double* times) {
  const auto neighbor = [&](int64_t edge) { return sampling.indices[picks.first + edge]; };
  Race<Team> race(team, picks, times);
  if (!sampling.replace) {
    const Draws draws(sampling.key, 0);
    return race.run(
        [&](int64_t edge) { return shares.delay(edge, draws.uniform(neighbor(edge))); });
  }
  // A neighbour arrives again and again, as a Poisson process, so a seed's picks are independent.
  const auto draws = [&](int64_t edge) { return Draws(sampling.key, neighbor(edge)); };
  scan(
      team, picks.degree,
      [&](int64_t edge) { return shares.delay(edge, draws(edge).exponential(0)); },
      [&](double time) { return race.would_place(time); },
      [&](int64_t edge, double time) {
        for (int64_t arrival = 1; race.would_place(time); ++arrival) {
          race.place(edge, time);
          time += shares.delay(edge, draws(edge).exponential(arrival));
        }
      });
}

}  // namespace graphbolt::labor
