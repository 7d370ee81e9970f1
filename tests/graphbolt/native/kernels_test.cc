// Every kernel with no torch, on buffers of the exact size, so that a sanitizer sees any stray
// access. The tasks that a GPU runs are run here too, on racing threads.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <thread>
#include <vector>

#include "kernels/rules/rows.h"
#include "kernels/rules/sampling.h"
#include "thread_team.h"

#define CHECK(condition) \
  ((condition) ? void() : (std::printf("line %d: %s\n", __LINE__, #condition), std::exit(1)))

using namespace graphbolt;
using std::vector;

void serial(int64_t n, int64_t, cpu::Body body, const void* task) { body(task, 0, n); }

void racing(int64_t n, int64_t, cpu::Body body, const void* task) {
  vector<std::thread> threads;
  for (int i = 0; i < 3; ++i) threads.emplace_back(body, task, n * i / 3, n * (i + 1) / 3);
  for (std::thread& thread : threads) thread.join();
}

template <class Id>
Ids span(const vector<Id>& ids) {
  return {const_cast<Id*>(ids.data()), static_cast<int64_t>(ids.size()), sizeof(Id) == 8};
}

template <class Id>
GatherRows rows(const vector<Id>& source, const vector<Id>& ids, vector<Id>& out, uint64_t& fault) {
  return {reinterpret_cast<const char*>(source.data()), span(source).size, sizeof(Id), span(ids),
          reinterpret_cast<char*>(out.data()),          {&fault}};
}

uint64_t fault_at(uint64_t item, Problem problem) {
  return item << Fault::kProblemBits | static_cast<uint64_t>(problem);
}

// Runs tasks as the CPU does; ThreadTeam runs them as a GPU does.
template <cpu::ParallelFor kThreads>
struct OnCpu {
  template <class Task>
  static void run(const Task& task, int64_t n) {
    cpu::run(task, n, kThreads);
  }
};

template <class Number>
Numbers numbers(const vector<Number>& values, Numbers::Type type) {
  return {values.data(), values.empty() ? Numbers::Type::kNone : type};
}

template <class Id>
struct Graph {
  vector<Id> indptr, indices;
  vector<double> weights = {};
  vector<int16_t> types = {};
  int64_t wanted_type = 0;
  bool by_layer = false;

  // The picked edges, if `expected` is the fault that the counting finds.
  template <class Runner = OnCpu<racing>>
  vector<Id> sample(const vector<Id>& seeds, int64_t fanout, bool replace,
                    uint64_t expected = Fault::kNone) const {
    const Sampling sampling{span(indptr),
                            span(indices),
                            numbers(weights, Numbers::Type::kFloat64),
                            numbers(types, Numbers::Type::kInt16),
                            wanted_type,
                            span(seeds),
                            fanout,
                            replace,
                            by_layer,
                            7};
    uint64_t fault = Fault::kNone;
    vector<int64_t> offsets(seeds.size() + 1);
    vector<EdgeRange> ranges(seeds.size());
    Runner::run(CountPicks{sampling, ranges.data(), offsets.data() + 1, {&fault}}, seeds.size());
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    int64_t total;
    cpu::run(TotalOrFault{span(offsets), {&fault}, &total}, 1, serial);
    CHECK(fault == expected && total == (fault == Fault::kNone ? offsets.back() : -1));
    if (total < 0) return {};
    vector<Id> edges(total), neighbors(total);
    vector<double> scratch(needs_scratch(sampling) ? total : 0);
    const GatherRows gather = rows(indices, edges, neighbors, fault);
    Runner::run(PickEdges{sampling, ranges.data(), offsets.data(), scratch.data(), gather},
                seeds.size());
    if (!std::is_same_v<Runner, OnCpu<racing>>) cpu::run(gather, total, serial);  // as a GPU does
    for (size_t i = 0; i < edges.size(); ++i) CHECK(neighbors[i] == indices.at(edges[i]));
    return edges;
  }
};

// A node of each of these degrees, whose neighbours are all different.
template <class Id>
Graph<Id> graph_of_degrees(const vector<Id>& degrees) {
  Graph<Id> graph{{0}, {}};
  for (const Id degree : degrees) {
    for (Id neighbor = 0; neighbor < degree; ++neighbor) graph.indices.push_back(neighbor);
    graph.indptr.push_back(graph.indices.size());
  }
  return graph;
}

template <class Id>
vector<Id> up_to(int count) {
  vector<Id> ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

template <class Id>
void test_a_node_of_degree_one_million(bool weighted, bool by_layer) {
  constexpr int64_t kDegree = 1'000'000;
  Graph<Id> graph{{0, 0, kDegree}, up_to<Id>(kDegree)};
  graph.by_layer = by_layer;
  for (int64_t i = 0; weighted && i < kDegree; ++i) graph.weights.push_back(i % 2 * 1e303);
  const int64_t candidates = weighted ? kDegree / 2 : kDegree;
  for (const int64_t fanout : {-1, 0, 10, 3000, 50'000}) {
    for (const bool replace : {false, true}) {
      const vector<Id> edges = graph.sample({0, 1}, fanout, replace);
      CHECK(span(edges).size == (fanout < 0 ? candidates : fanout));
      vector<char> seen(kDegree);
      for (const Id edge : edges) CHECK((replace || !seen[edge]++) && (!weighted || edge % 2));
    }
  }
}

// Every way to sample gives with `Runner` what it gives on one thread.
template <class Runner, class Id>
void check_against_one_thread(Graph<Id> graph, const vector<int64_t>& fanouts) {
  const vector<Id> seeds = up_to<Id>(graph.indptr.size() - 1);
  for (int weighted = 0; weighted < 2; ++weighted) {
    for (const int64_t fanout : fanouts) {
      for (const bool replace : {false, true}) {
        for (const bool by_layer : {false, true}) {
          graph.by_layer = by_layer;
          CHECK(graph.template sample<Runner>(seeds, fanout, replace) ==
                graph.template sample<OnCpu<serial>>(seeds, fanout, replace));
        }
      }
    }
    graph.weights.clear();
    for (size_t i = 0; i < graph.indices.size(); ++i) graph.weights.push_back(mix(i) % 4 * 0.3 * i);
  }
}

void test_a_warp_gives_what_one_thread_gives() {
  check_against_one_thread<ThreadTeam<3>>(graph_of_degrees<int64_t>({0, 1, 3, 4, 11, 40}),
                                          {-1, 0, 2, 7});
  check_against_one_thread<ThreadTeam<32>>(graph_of_degrees<int32_t>({32, 70}), {-1, 3});
  Graph<int32_t> graph = graph_of_degrees<int32_t>({2, 5});
  graph.weights = {1, 1, 1, 1, 1, 1, -1};
  graph.sample<ThreadTeam<3>>({0, 1, 2}, 1, false, fault_at(1, Problem::kBadWeight));

  const vector<int32_t> indptr{0, 1, 1, 8};
  vector<int32_t> rows(8, -1);
  uint64_t fault = Fault::kNone;
  ThreadTeam<3>::run(ExpandRows{span(indptr), span(rows), {&fault}}, 3);
  CHECK((rows == vector<int32_t>{0, 2, 2, 2, 2, 2, 2, 2}) && fault == Fault::kNone);
}

template <class Id>
void test_edge_types() {
  const vector<Id> seeds = up_to<Id>(100);
  Graph<Id> graph = graph_of_degrees(seeds);
  for (size_t i = 0; i < graph.indices.size(); ++i) graph.types.push_back(mix(i) % 3 * 2 + 1);
  for (const Id node : seeds) {
    std::sort(graph.types.begin() + graph.indptr[node],
              graph.types.begin() + graph.indptr[node + 1]);
  }
  for (graph.wanted_type = 0; graph.wanted_type < 7; ++graph.wanted_type) {
    vector<Id> expected;
    for (size_t i = 0; i < graph.types.size(); ++i) {
      if (graph.types[i] == graph.wanted_type) expected.push_back(i);
    }
    CHECK(graph.sample(seeds, -1, false) == expected);
    for (const Id edge : graph.sample(seeds, 3, true))
      CHECK(graph.types[edge] == graph.wanted_type);
  }
  // The look-ahead must not read indptr at a bad seed.
  graph.sample(vector<Id>(300, 100), 1, false, fault_at(0, Problem::kBadId));
}

void test_half_precision() {
  CHECK(from_half(0x3c00) == 1 && from_half(0xc100) == -2.5 && from_half(0x7bff) == 65504);
  CHECK(from_half(0) == 0 && from_half(1) == 0x1p-24 && from_half(0x400) == 0x1p-14);
  CHECK(std::isinf(from_half(0x7c00)) && std::isnan(from_half(0x7e00)));
}

template <class Id>
void test_bad_and_empty_samples() {
  using Limits = std::numeric_limits<Id>;
  const Graph<Id> graph{{0, 1, 3}, {1, 0, 1}};
  for (const Id bad : {Id{-1}, Id{2}, Limits::min(), Limits::max()}) {
    vector<Id> seeds(300, bad);  // long enough to be prefetched
    seeds[0] = 0;
    graph.sample(seeds, 2, false, fault_at(1, Problem::kBadId));
  }
  for (const vector<Id>& indptr :
       vector<vector<Id>>{{0, 4}, {-1, 2}, {2, 1}, {Limits::min(), Limits::max()}}) {
    Graph<Id>{indptr, graph.indices}.sample({0}, 2, false, fault_at(0, Problem::kBadIndptr));
  }
  for (const double bad : {-1.0, std::nan(""), HUGE_VAL}) {
    const Graph<Id> weighted{graph.indptr, graph.indices, {1, 1, bad}};
    weighted.sample({0, 1}, 1, true, fault_at(1, Problem::kBadWeight));
  }
  CHECK(graph.sample({}, 2, false).empty());
  CHECK((Graph<Id>{{0, 0}, {}}.sample({0}, 2, true).empty()));
}

template <class Id>
void check_compaction(const vector<Id>& seeds, const vector<Id>& ids, int64_t max_id,
                      uint64_t expected = Fault::kNone) {
  const int64_t n = seeds.size() + ids.size();
  vector<uint32_t> slots(table_size(n, 0, max_id), IdTable::kEmpty);
  const IdTable table{span(seeds), span(ids), 0, max_id, slots.data(), span(slots).size};
  vector<Id> unique(n), compacted(ids.size());
  uint64_t fault = Fault::kNone, threaded_fault = Fault::kNone;
  const int64_t count = cpu::compact_in_one_pass(table, span(unique), span(compacted), {&fault});
  std::fill(slots.begin(), slots.end(), IdTable::kEmpty);
  cpu::run(EnterIds{table, {&threaded_fault}}, n, racing);
  CHECK(fault == expected && threaded_fault == expected);
  if (expected != Fault::kNone) return;
  unique.resize(count);
  for (size_t i = 0; i < ids.size(); ++i) CHECK(unique.at(compacted[i]) == ids[i]);

  vector<int32_t> firsts(n), kept(n);
  cpu::run(FindFirsts{table, firsts.data(), kept.data()}, n, racing);
  std::partial_sum(kept.begin(), kept.end(), kept.begin());
  vector<Id> threaded_unique(n ? kept.back() : 0), threaded_compacted(ids.size());
  cpu::run(
      Relabel{table, firsts.data(), kept.data(), span(threaded_unique), span(threaded_compacted)},
      n, racing);
  CHECK(threaded_unique == unique && threaded_compacted == compacted);

  const vector<Id> queries{-1, ids.empty() ? -2 : ids.back(), std::numeric_limits<Id>::max()};
  bool found[3];
  cpu::run(LookUp{table, span(queries), found}, 3, racing);
  CHECK(!found[0] && found[1] == !ids.empty() && !found[2]);
}

template <class Id>
void test_compaction() {
  vector<Id> ids(50'000);
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = mix(i) % 20'000;
  for (const int64_t max_id : {int64_t{19'999}, INT64_MAX}) {
    check_compaction<Id>({5, 3, 5}, ids, max_id);
    check_compaction<Id>({}, {}, max_id);
    check_compaction<Id>({1}, {}, max_id);
    check_compaction<Id>({1}, vector<Id>(5000, std::numeric_limits<Id>::min()), max_id,
                         fault_at(1, Problem::kBadId));
  }
  check_compaction<Id>({1}, {2, 3}, 2, fault_at(2, Problem::kBadId));
  check_compaction<Id>({}, {}, -1);
}

void test_the_gpus_gather_agrees_with_the_cpus() {
  vector<int64_t> ids(200);
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = mix(i) % 5;
  ids[150] = 5, ids[170] = -1, ids[190] = INT64_MIN;
  for (const int64_t bytes : {0, 1, 3, 4, 6, 8, 48, 1000}) {
    for (const int shift : {0, 1, 2, 4}) {
      vector<char> source(shift + 5 * bytes), by_rows(ids.size() * bytes), by_words(by_rows);
      std::iota(source.begin(), source.end(), 0u);
      uint64_t row_fault = Fault::kNone, word_fault = Fault::kNone;
      const char* first = source.data() + shift;
      cpu::run(GatherRows{first, 5, bytes, span(ids), by_rows.data(), {&row_fault}}, ids.size(),
               racing);
      split_into_words(GatherRows{first, 5, bytes, span(ids), by_words.data(), {&word_fault}},
                       ids.size(), [](const auto& task, int64_t n) {
                         while (n-- > 0) apply(task, n);
                       });
      CHECK(row_fault == fault_at(150, Problem::kBadId) && word_fault == row_fault);
      CHECK(by_rows == by_words && std::equal(first, first + bytes, by_rows.begin()));
    }
  }
}

template <class Id>
void test_expanding() {
  const auto expand = [](const vector<Id>& indptr, uint64_t expected) {
    vector<Id> out(indptr.back());
    uint64_t fault = Fault::kNone;
    cpu::run(ExpandRows{span(indptr), span(out), {&fault}}, indptr.size() - 1, racing);
    CHECK(fault == expected);
    return out;
  };
  CHECK((expand({0, 2, 2, 5}, Fault::kNone) == vector<Id>{0, 0, 2, 2, 2}));
  CHECK(expand({0}, Fault::kNone).empty());
  expand({0, 9, 2}, fault_at(0, Problem::kBadIndptr));
  expand({0, -9, 2}, fault_at(0, Problem::kBadIndptr));
}

template <class Id>
void test_with() {
  // Each of the four mixes, with one width of id or the other.
  test_a_node_of_degree_one_million<Id>(false, sizeof(Id) == 4);
  test_a_node_of_degree_one_million<Id>(true, sizeof(Id) == 8);
  check_against_one_thread<OnCpu<racing>>(graph_of_degrees(up_to<Id>(200)), {1, 10, 64, 150});
  test_edge_types<Id>();
  test_bad_and_empty_samples<Id>();
  test_compaction<Id>();
  test_expanding<Id>();
}

int main() {
  test_with<int32_t>();
  test_with<int64_t>();
  test_the_gpus_gather_agrees_with_the_cpus();
  test_a_warp_gives_what_one_thread_gives();
  test_half_precision();
  for (double x = 0x1p-53; x < 1; x *= 1.001)
    CHECK(std::abs(portable_log(x) / std::log(x) - 1) < 1e-11);
  std::puts("ok");
}
