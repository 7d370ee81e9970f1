// torch.ops.graphbolt_native: each op checks its arguments, allocates, and runs tasks. DGL defines
// torch.ops.graphbolt, and a second definition of a namespace ends the process.
//
// It knows torch only through call.h, and so compiles for torch's C++ API and for its stable ABI.
#include <atomic>
#include <cstring>
#include <tuple>
#include <vector>

#include "binding/call.h"

#ifdef __ELF__
#define GB_VERSION(part) C10_STRINGIZE(TORCH_VERSION_##part)

// Read by `wheelyard check`. It comes from the headers, so it tells what was really compiled.
// clang-format off
extern "C" [[gnu::section(".torch_build")]] const char graphbolt_torch_build[] =
    "torch=" GB_VERSION(MAJOR) "." GB_VERSION(MINOR) "." GB_VERSION(PATCH) " " GB_ABI;
// clang-format on
#endif

namespace graphbolt {
namespace {

using Tensors = std::vector<Tensor>;

std::atomic<int64_t> max_uva_threads{0};

Tensors limit_uva_threads(int64_t count) {
  GB_CHECK(ValueError, count >= 0, "the number of threads must be positive, or 0 for no limit");
  max_uva_threads = count;
  return {};
}

GatherRows gather_task(Call& call, const Tensor& source, const Tensor& ids, const Tensor& out) {
  int64_t row_bytes = source.element_size();
  for (int64_t dim = 1; dim < source.dim(); ++dim) row_bytes *= source.size(dim);
  return {data<const char>(source), source.size(0), row_bytes, span(ids),
          data<char>(out),          call.fault()};
}

// The rows go to `room` if that is given. A GPU is not waited for if the ids are known to be sound.
Tensors index_select(const Tensor& any_source, const Tensor& any_ids, const Optional<Tensor>& room,
                     bool sound, int64_t stream) {
  GB_CHECK(ValueError, any_source.dim() > 0, "cannot select rows of a scalar");
  const Tensor source = api::contiguous(any_source), ids = checked_ids(any_ids, "index");
  Call call(ids, stream);
  call.require_readable(source, "the tensor");
  std::vector<int64_t> shape = source.sizes().vec();
  shape[0] = ids.numel();
  const Tensor out = room ? *room : call.empty(shape, api::dtype(source));
  GB_CHECK(ValueError,
           out.sizes().vec() == shape && api::dtype(out) == api::dtype(source) &&
               out.is_contiguous() && api::on_one_device(out, ids),
           "the rows do not fit their room");
  call.run(gather_task(call, source, ids, out), ids.numel(),
           source.is_cpu() ? max_uva_threads.load() : 0);
  if (sound && source.is_cuda()) return {out};
  const Report bad = call.wait();
  GB_CHECK(IndexError, !bad, "id ", element(ids, bad.item), " is out of range for ", source.size(0),
           " rows");
  return {out};
}

Tensor contiguous_if_given(const Optional<Tensor>& tensor) {
  return tensor ? api::contiguous(*tensor) : Tensor();
}

Numbers number_for_each_edge(const Call& call, const Tensor& values, int64_t num_edges,
                             const char* name) {
  using Type = Numbers::Type;
  if (!values.defined()) return {nullptr, Type::kNone};
  call.require_readable(values, "the graph");
  GB_CHECK(ValueError, values.dim() == 1 && values.numel() == num_edges, "there must be one ", name,
           " for each of the ", num_edges, " edges");
  const std::pair<Dtype, Type> known[] = {{kBool, Type::kUint8},    {kByte, Type::kUint8},
                                          {kChar, Type::kInt8},     {kShort, Type::kInt16},
                                          {kInt, Type::kInt32},     {kLong, Type::kInt64},
                                          {kHalf, Type::kFloat16},  {kBFloat16, Type::kBfloat16},
                                          {kFloat, Type::kFloat32}, {kDouble, Type::kFloat64}};
  for (const auto& [dtype, type] : known) {
    if (dtype == api::dtype(values)) return {values.data_ptr(), type};
  }
  throw Failure(text("TypeError: a ", name,
                     " must be a float, a signed integer, bool or uint8, not ",
                     api::dtype_name(values)));
}

// Where each seed's picks start and then their total; and that total.
std::pair<Tensor, int64_t> pick_offsets(Call& call, const Sampling& sampling, const Tensor& seeds,
                                        EdgeRange* ranges) {
  const Tensor offsets = call.full(seeds.numel() + 1, kLong, 0);
  call.run(CountPicks{sampling, ranges, data<int64_t>(offsets) + 1, call.fault()}, seeds.numel());
  api::accumulate(offsets);
  const int64_t total = call.wait_for_total(offsets);
  if (total >= 0) return {offsets, total};
  const Report bad = call.wait();
  const int64_t node = element(seeds, bad.item);
  GB_CHECK(IndexError, bad.problem != Problem::kBadId, "seed ", node,
           " is out of range for a graph of ", sampling.indptr.size - 1, " nodes");
  GB_CHECK(ValueError, bad.problem != Problem::kBadIndptr, "indptr is broken at node ", node,
           ": it must rise from 0 to the number of edges, ", sampling.indices.size);
  throw Failure(
      text("ValueError: an edge into node ", node, " has a negative, infinite or NaN weight"));
}

// The sample's indptr, neighbours and edges. With `any_edge_types`, only `edge_type` is sampled.
Tensors sample_neighbors(const Tensor& any_indptr, const Tensor& any_indices,
                         const Tensor& any_seeds, const Optional<Tensor>& any_weights,
                         const Optional<Tensor>& any_edge_types, int64_t edge_type, int64_t fanout,
                         bool replace, bool by_layer, int64_t key, int64_t stream) {
  const Tensor indptr = checked_ids(any_indptr, "indptr");
  const Tensor indices = checked_ids(any_indices, "indices");
  const Tensor seeds = checked_ids(any_seeds, "seeds");
  const Tensor weights = contiguous_if_given(any_weights);
  const Tensor edge_types = contiguous_if_given(any_edge_types);
  GB_CHECK(ValueError, indptr.numel() > 0,
           "indptr is empty; even a graph of no nodes has one entry");
  GB_CHECK(ValueError, fanout >= -1, "a fanout must be -1 (all neighbours) or more, not ", fanout);
  GB_CHECK(ValueError, !replace || fanout <= INT32_MAX,
           "a fanout with replacement must be below 2^31");
  Call call(seeds, stream);
  call.require_readable(indptr, "the graph");
  call.require_readable(indices, "the graph");
  const Sampling sampling{span(indptr),
                          span(indices),
                          number_for_each_edge(call, weights, indices.numel(), "weight"),
                          number_for_each_edge(call, edge_types, indices.numel(), "type"),
                          edge_type,
                          span(seeds),
                          fanout,
                          replace,
                          by_layer,
                          static_cast<uint64_t>(key)};

  const Tensor ranges = call.empty({seeds.numel(), 2}, kLong);
  const auto [offsets, total] = pick_offsets(call, sampling, seeds, data<EdgeRange>(ranges));
  GB_CHECK(ValueError, sampling.indptr.wide || total <= INT32_MAX, "a sample of ", total,
           " edges needs an int64 indptr");
  const Tensor edges = call.empty({total}, api::dtype(indptr));
  const Tensor neighbors = call.empty({total}, api::dtype(indices));
  const Tensor scratch = call.empty({needs_scratch(sampling) ? total : 0}, kDouble);
  call.run(PickEdges{sampling, data<EdgeRange>(ranges), data<int64_t>(offsets),
                     data<double>(scratch), gather_task(call, indices, edges, neighbors)},
           seeds.numel());
  // torch keeps what is on a GPU until the stream has read it, but not what is pinned.
  const auto on_host = [](const Tensor& each) { return each.defined() && each.is_cpu(); };
  if (on_host(indptr) || on_host(indices) || on_host(weights) || on_host(edge_types)) {
    GB_CHECK(RuntimeError, !call.wait(), "the graph changed while it was being sampled");
  }
  if (sampling.indptr.wide) return {offsets, neighbors, edges};
  const Tensor narrow_offsets = call.empty({offsets.numel()}, kInt);
  api::copy(narrow_offsets, offsets);
  return {narrow_offsets, neighbors, edges};
}

// An empty table and the tensor that owns its slots.
std::pair<IdTable, Tensor> new_table(const Call& call, Ids seeds, Ids ids, int64_t min_id,
                                     int64_t max_id) {
  GB_CHECK(ValueError, seeds.size + ids.size <= INT32_MAX, "one call takes fewer than 2^31 ids");
  const int64_t size = table_size(seeds.size + ids.size, min_id, max_id);
  const Tensor slots = call.full(size, kInt, -1);
  return {{seeds, ids, min_id, max_id, data<uint32_t>(slots), size}, slots};
}

// `seeds` and then the other ids in first-seen order; and each of `ids` as a position in that.
// Knowing `num_nodes` (-1 if not) allows a faster table.
Tensors unique_and_compact(const Tensor& any_seeds, const Tensor& any_ids, int64_t num_nodes,
                           int64_t stream) {
  const Tensor seeds = checked_ids(any_seeds, "seeds"), ids = checked_ids(any_ids, "ids");
  GB_CHECK(TypeError, api::dtype(seeds) == api::dtype(ids), "seeds and ids must have one dtype");
  Call call(ids, stream);
  GB_CHECK(ValueError, api::on_one_device(seeds, ids), "seeds and ids must be on one device");
  const int64_t n = seeds.numel() + ids.numel(), max_id = num_nodes < 0 ? INT64_MAX : num_nodes - 1;
  const auto [table, slots] = new_table(call, span(seeds), span(ids), 0, max_id);
  const Tensor compacted = call.empty({ids.numel()}, api::dtype(ids));
  const auto check_ids = [&] {
    const Report bad = call.wait();
    GB_CHECK(IndexError, !bad, "id ",
             bad.item < seeds.numel() ? element(seeds, bad.item)
                                      : element(ids, bad.item - seeds.numel()),
             " is not a node's id");
  };

  if (!call.on_gpu() && cpu::one_pass_is_faster(n, api::num_threads())) {
    const Tensor room = call.empty({n}, api::dtype(ids));
    const int64_t count =
        cpu::compact_in_one_pass(table, span(room), span(compacted), call.fault());
    check_ids();
    const Tensor unique = call.empty({count}, api::dtype(ids));
    if (count > 0) std::memcpy(unique.data_ptr(), room.data_ptr(), count * ids.element_size());
    return {unique, compacted};
  }
  const Tensor firsts = call.empty({n}, kInt), kept = call.empty({n}, kInt);
  call.run(EnterIds{table, call.fault()}, n);
  call.run(FindFirsts{table, data<int32_t>(firsts), data<int32_t>(kept)}, n);
  api::accumulate(kept);
  const int64_t count = call.wait_for_total(kept);
  if (count < 0) check_ids();
  const Tensor unique = call.empty({count}, api::dtype(ids));
  call.run(
      Relabel{table, data<int32_t>(firsts), data<int32_t>(kept), span(unique), span(compacted)}, n);
  return {unique, compacted};
}

Tensors isin(const Tensor& any_elements, const Tensor& any_members, int64_t stream) {
  const Tensor elements = checked_ids(any_elements, "elements");
  const Tensor members = checked_ids(any_members, "test_elements");
  Call call(elements, stream);
  GB_CHECK(ValueError, api::on_one_device(members, elements), "both tensors must be on one device");
  const auto [table, slots] = new_table(call, Ids{}, span(members), INT64_MIN, INT64_MAX);
  Tensor found = call.empty({elements.numel()}, kBool);
  call.run(EnterIds{table, call.fault()}, members.numel());
  call.run(LookUp{table, span(elements), data<bool>(found)}, elements.numel());
  return {found};
}

Tensors expand_indptr(const Tensor& any_indptr, bool wide, int64_t stream) {
  const Tensor indptr = checked_ids(any_indptr, "indptr");
  const int64_t num_rows = indptr.numel() - 1;
  GB_CHECK(ValueError, num_rows >= 0, "indptr is empty; even no rows need one entry");
  GB_CHECK(ValueError, wide || num_rows <= INT32_MAX, "that many rows need int64");
  Call call(indptr, stream);
  const int64_t total = element(indptr, num_rows);
  GB_CHECK(ValueError, num_rows > 0 ? total >= 0 : total == 0, "indptr must rise from 0");
  Tensor out = call.empty({total}, wide ? kLong : kInt);
  call.run(ExpandRows{span(indptr), span(out), call.fault()}, num_rows);
  const Report bad = call.wait();
  GB_CHECK(ValueError, !bad, "indptr is broken at row ", bad.item, ": it must rise from 0");
  return {out};
}

// An op as torch calls it. It gives its tensors and an empty text, or no tensors and its failure.
template <auto op>
struct Returning;

template <class... Arguments, Tensors (*op)(Arguments...)>
struct Returning<op> {
  static std::tuple<Tensors, std::string> call(Arguments... arguments) {
    try {
      return {op(arguments...), ""};
    } catch (const Caught& failure) {
      return {Tensors(), failure.what()};
    }
  }
};

}  // namespace

#define GB_DEFINE(op, arguments)                         \
  library.def(#op "(" arguments ") -> (Tensor[], str)"); \
  library.impl(#op, GB_KERNEL(Returning<op>::call))

GB_LIBRARY(library) {
  GB_DEFINE(sample_neighbors,
            "Tensor indptr, Tensor indices, Tensor seeds, Tensor? weights, Tensor? edge_types, "
            "int edge_type, int fanout, bool replace, bool by_layer, int key, int stream");
  GB_DEFINE(unique_and_compact, "Tensor seeds, Tensor ids, int num_nodes, int stream");
  GB_DEFINE(index_select, "Tensor source, Tensor ids, Tensor? room, bool sound, int stream");
  GB_DEFINE(isin, "Tensor elements, Tensor members, int stream");
  GB_DEFINE(expand_indptr, "Tensor indptr, bool wide, int stream");
  GB_DEFINE(limit_uva_threads, "int count");
}

}  // namespace graphbolt
