// A team of rules/team.h made of threads, to run what a GPU's warp runs.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "kernels/tasks.h"

template <int kLanes>
class ThreadTeam {
 public:
  static constexpr int kSize = kLanes;

  // Applies the task's rule to the items 0..n-1, each with the whole team.
  template <class Task>
  static void run(const Task& task, int64_t n) {
    Shared shared;
    std::vector<std::thread> threads;
    for (int lane = 0; lane < kSize; ++lane) {
      threads.emplace_back([&, lane] {
        for (int64_t item = 0; item < n; ++item) apply(task, item, ThreadTeam(shared, lane));
      });
    }
    for (std::thread& thread : threads) thread.join();
  }

  int lane() const { return lane_; }

  uint32_t vote(bool yes) const {
    return exchange(yes, [](const double* values) {
      uint32_t votes = 0;
      for (int lane = 0; lane < kSize; ++lane) votes |= uint32_t{values[lane] != 0} << lane;
      return votes;
    });
  }

  double from_lane(double value, int lane) const {
    return exchange(value, [=](const double* values) { return values[lane]; });
  }

  void meet() const { vote(false); }

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable all_here;
    int arrived = 0;
    int64_t round = 0;
    double values[2][kSize];  // a quick lane may be one round ahead of a slow one
  };

  ThreadTeam(Shared& shared, int lane) : shared_(shared), lane_(lane) {}

  // Waits for every lane's value, and gives what `read` makes of them.
  template <class Read>
  auto exchange(double value, Read read) const {
    std::unique_lock lock(shared_.mutex);
    const int64_t round = shared_.round;
    shared_.values[round % 2][lane_] = value;
    if (++shared_.arrived == kSize) {
      shared_.arrived = 0;
      ++shared_.round;
      shared_.all_here.notify_all();
    }
    shared_.all_here.wait(lock, [&] { return shared_.round != round; });
    return read(shared_.values[round % 2]);
  }

  Shared& shared_;
  int lane_;
};
