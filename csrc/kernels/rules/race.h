// A race among one seed's edges: each arrives at some time, and the first `count` are picked.
#pragma once

#include <cfloat>

#include "kernels/rules/picks.h"
#include "kernels/rules/team.h"

namespace graphbolt {

// The earliest arrivals so far. They are a max-heap of times, which the team's first lane keeps.
template <class Team>
class Race {
 public:
  static constexpr double kNever = DBL_MAX;

  GB_RULE Race(const Team& team, const Picks& picks, double* times)
      : team_(team), picks_(picks), times_(times) {
    for (int64_t pick = team.lane(); pick < picks.count; pick += Team::kSize) {
      times[pick] = kNever;
      picks.set(pick, 0);
    }
    team.meet();
  }

  GB_RULE bool would_place(double time) const { return time < latest_; }

  // Puts an edge in place of the latest.
  GB_RULE void place(int64_t edge, double time) {
    latest_ = team_.from_lane(team_.lane() == 0 ? replace_root(edge, time) : 0, 0);
  }

  // Enters every edge once, at `time_of(edge)`.
  template <class TimeOf>
  GB_RULE void run(TimeOf time_of) {
    scan(
        team_, picks_.degree, time_of, [&](double time) { return would_place(time); },
        [&](int64_t edge, double time) { place(edge, time); });
  }

 private:
  GB_RULE double replace_root(int64_t edge, double time) const {
    int64_t hole = 0;
    for (int64_t child = 1; child < picks_.count; child = 2 * hole + 1) {
      child += child + 1 < picks_.count && times_[child + 1] > times_[child];
      if (times_[child] <= time) break;
      times_[hole] = times_[child];
      picks_.set(hole, picks_.get(child));
      hole = child;
    }
    times_[hole] = time;
    picks_.set(hole, edge);
    return times_[0];
  }

  Team team_;
  Picks picks_;
  double* times_;
  double latest_ = kNever;
};

}  // namespace graphbolt
