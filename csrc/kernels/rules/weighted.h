// Picking edges in proportion to their weights. An edge of weight 0 is never picked.
#pragma once

#include "kernels/rules/numbers.h"
#include "kernels/rules/race.h"

namespace graphbolt::weighted {

// How many of the edges can be picked, or -1 if a weight is negative, infinite or NaN.
template <class Team>
GB_RULE int64_t count_positive(const Team& team, Numbers weights, int64_t first, int64_t degree) {
  bool bad = false;
  const int64_t count = count_if(team, degree, [&](int64_t edge) {
    const double value = number_at(weights, first + edge);
    bad |= !(value >= 0 && value <= DBL_MAX);
    return value > 0;
  });
  return team.vote(bad) ? -1 : count;
}

// One seed's weights, divided by their largest so that no sum or quotient of them overflows.
class Shares {
 public:
  template <class Team>
  GB_RULE Shares(const Team& team, Numbers weights, const Picks& picks)
      : weights_(weights), first_(picks.first) {
    scan(
        team, picks.degree, [&](int64_t edge) { return weight(edge); },
        [&](double value) { return value > largest_; },
        [&](int64_t, double value) { largest_ = value; });
  }

  GB_RULE double operator[](int64_t edge) const { return weight(edge) / largest_; }

  // When an edge arrives in a race, if one of the largest weight would arrive at `time`.
  GB_RULE double delay(int64_t edge, double time) const {
    if (!(weight(edge) > 0)) return DBL_MAX;
    const double share = (*this)[edge];
    return time / (share > kLeast ? share : kLeast);
  }

 private:
  static constexpr double kLeast = 1e-290;  // keeps every time finite

  GB_RULE double weight(int64_t edge) const { return number_at(weights_, first_ + edge); }

  Numbers weights_;
  int64_t first_;
  double largest_ = 0;
};

template <class Team>
GB_RULE void take_all(const Team& team, const Picks& picks, Numbers weights) {
  int64_t taken = 0;
  for (int64_t first = 0; first < picks.degree; first += Team::kSize) {
    const int64_t edge = first + team.lane();
    const bool positive = edge < picks.degree && number_at(weights, picks.first + edge) > 0;
    const uint32_t votes = team.vote(positive);
    const int64_t pick = taken + count_bits(votes & ((1u << team.lane()) - 1));
    if (positive && pick < picks.count) picks.set(pick, edge);
    taken += Team::kSize == 1 ? votes : count_bits(votes);
  }
}

// The running sums of count + 1 exponentials, over their total, are `count` uniform draws in
// ascending order. So one walk along the weights serves them all, with no table and no sort.
template <class Team>
GB_RULE void with_replacement(const Team& team, const Picks& picks, Numbers weights) {
  const Shares shares(team, weights, picks);
  const auto walk = [&](auto visit) {
    scan(
        team, picks.degree, [&](int64_t edge) { return shares[edge]; },
        [](double share) { return share > 0; }, visit);
  };
  double total = 0, span = 0;
  int64_t last = 0;
  walk([&](int64_t edge, double share) { total += share, last = edge; });
  for (int64_t pick = 0; pick <= picks.count; ++pick) span += picks.draws.exponential(pick);

  int64_t pick = 0;
  double point = picks.draws.exponential(0), target = point / span * total, covered = 0;
  walk([&](int64_t edge, double share) {
    covered += share;
    while (pick < picks.count && (target < covered || edge == last)) {
      if (team.lane() == 0) picks.set(pick, edge);
      point += picks.draws.exponential(++pick);
      target = point / span * total;
    }
  });
}

// Each edge arrives after an exponential time whose rate is its weight. That is the same as drawing
// one by one and removing each winner.
template <class Team>
GB_RULE void without_replacement(const Team& team, const Picks& picks, Numbers weights,
                                 double* times) {
  const Shares shares(team, weights, picks);
  Race<Team>(team, picks, times).run([&](int64_t edge) {
    return shares.delay(edge, picks.draws.exponential(edge));
  });
}

}  // namespace graphbolt::weighted
