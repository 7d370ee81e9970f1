// Neighbour sampling for one seed.
#pragma once

#include "kernels/rules/atomics.h"
#include "kernels/rules/labor.h"
#include "kernels/rules/uniform.h"
#include "kernels/rules/weighted.h"

namespace graphbolt {

// Whether a seed costs as much as it has edges, so that a GPU should give it a warp.
inline bool reads_every_edge(const Sampling& sampling) {
  return sampling.weights.given() || sampling.by_layer || sampling.fanout < 0;
}

// The first of the edges whose type is `type` or a later one.
GB_RULE int64_t first_of_type(Numbers types, EdgeRange edges, int64_t type) {
  const auto is_earlier = [&](int64_t edge) {
    return number_at(types, edge) < static_cast<double>(type);
  };
  if (edges.begin == edges.end || !is_earlier(edges.begin)) return edges.begin;
  if (is_earlier(edges.end - 1)) return edges.end;
  // A binary search with no branch on the comparison, which cannot be predicted.
  int64_t last_earlier = edges.begin;
  for (int64_t left = edges.end - edges.begin; left > 1; left -= left / 2) {
    last_earlier += left / 2 * is_earlier(last_earlier + left / 2);
  }
  return last_earlier + 1;
}

// Of the edges into a node, those of the type that is being sampled.
GB_RULE EdgeRange of_wanted_type(const Sampling& sampling, EdgeRange edges) {
  if (!sampling.edge_types.given()) return edges;
  edges.begin = first_of_type(sampling.edge_types, edges, sampling.edge_type);
  return {edges.begin, first_of_type(sampling.edge_types, edges, sampling.edge_type + 1)};
}

GB_RULE int64_t pick_count(const Sampling& sampling, int64_t candidates) {
  if (candidates == 0 || sampling.fanout < 0) return candidates;
  return sampling.replace || sampling.fanout < candidates ? sampling.fanout : candidates;
}

template <class Team = Alone>
GB_RULE void apply(const CountPicks& task, int64_t item, const Team& team = {}) {
  const Sampling& sampling = task.sampling;
  if (team.lane() == 0) task.counts[item] = 0;
  const int64_t node = sampling.seeds[item];
  if (node < 0 || node >= sampling.indptr.size - 1) {
    return report(task.fault, item, Problem::kBadId);
  }
  const EdgeRange all{sampling.indptr[node], sampling.indptr[node + 1]};
  if (all.begin < 0 || all.end < all.begin || all.end > sampling.indices.size) {
    return report(task.fault, item, Problem::kBadIndptr);
  }
  const EdgeRange edges = of_wanted_type(sampling, all);
  int64_t candidates = edges.end - edges.begin;
  if (sampling.weights.given()) {
    candidates = weighted::count_positive(team, sampling.weights, edges.begin, candidates);
  }
  if (candidates < 0) return report(task.fault, item, Problem::kBadWeight);
  if (team.lane() != 0) return;
  task.ranges[item] = edges;
  task.counts[item] = pick_count(sampling, candidates);
}

// Only chooses: each device gathers the neighbours in its own way.
template <class Team = Alone>
GB_RULE void apply(const PickEdges& task, int64_t item, const Team& team = {}) {
  const Sampling& sampling = task.sampling;
  const int64_t offset = task.offsets[item], count = task.offsets[item + 1] - offset;
  if (count == 0) return;
  const EdgeRange edges = task.ranges[item];
  const int64_t degree = edges.end - edges.begin;
  const Draws draws(sampling.key, item);
  const Picks picks{edges.begin, degree, count, draws, task.neighbors.ids, offset};
  const Numbers weights = sampling.weights;
  const bool replace = sampling.replace && sampling.fanout >= 0;

  if (!replace && (count != sampling.fanout || count == degree)) {
    if (weights.given()) return weighted::take_all(team, picks, weights);
    return uniform::take_all(team, picks);
  }
  if (sampling.by_layer) {
    double* times = task.scratch + offset;
    if (!weights.given()) return labor::pick(team, picks, sampling, labor::EqualShares{}, times);
    return labor::pick(team, picks, sampling, weighted::Shares(team, weights, picks), times);
  }
  if (weights.given()) {
    if (replace) return weighted::with_replacement(team, picks, weights);
    return weighted::without_replacement(team, picks, weights, task.scratch + offset);
  }
  if (team.lane() != 0) return;
  return replace ? uniform::with_replacement(picks) : uniform::without_replacement(picks);
}

}  // namespace graphbolt
