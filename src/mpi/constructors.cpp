#include "mpi/constructors.hpp"

#include <vector>

namespace plumb::mpi {
namespace {

using core::Layout;
using core::LayoutPart;
using core::LayoutPtr;
using Numbers = std::span<const std::int64_t>;
using Parts = std::vector<LayoutPart>;

// The hosts have no limit. This one keeps a walk over the data, which may descend from the top for
// each level, within a second.
constexpr std::size_t kMaxDepth = 10000;

Result<std::int64_t> scaled(std::int64_t count, std::int64_t unit) {
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(count, unit, &bytes)) {
    return fail(Code::count, "a datatype's offset of {} times {} bytes overflows", count, unit);
  }
  return bytes;
}

// `count` blocks of `length` items. `first` and `step` are in units of `unit` bytes. The host has
// refused negative counts and lengths.
struct Blocks {
  std::int64_t first = 0;
  std::int64_t count = 1;
  std::int64_t step = 0;
  std::int64_t length = 1;
};

Status append(Parts& parts, const Blocks& blocks, std::int64_t unit, const LayoutPtr& item) {
  if (blocks.count <= 0 || blocks.length <= 0) return {};
  PLUMB_LET(offset, scaled(blocks.first, unit));
  PLUMB_LET(stride, scaled(blocks.count > 1 ? blocks.step : 0, unit));
  parts.push_back({.offset = offset,
                   .count = static_cast<std::uint64_t>(blocks.count),
                   .stride = stride,
                   .length = static_cast<std::uint64_t>(blocks.length),
                   .item = item});
  return {};
}

// The blocks of an indexed or struct type. A list of one length or one item serves all of them.
struct BlockList {
  std::int64_t length(std::size_t i) const { return lengths[lengths.size() == 1 ? 0 : i]; }
  const LayoutPtr& item(std::size_t i) const { return items[items.size() == 1 ? 0 : i]; }

  // Block `first`, with those after it that are like it and evenly spaced.
  Blocks series_from(std::size_t first) const {
    Blocks series{.first = places[first], .length = length(first)};
    for (std::size_t i = first + 1; i < places.size(); ++i, ++series.count) {
      std::int64_t step = 0;
      if (length(i) != series.length || item(i) != item(first) ||
          __builtin_sub_overflow(places[i], places[i - 1], &step) ||
          (series.count > 1 && step != series.step)) {
        break;
      }
      series.step = step;
    }
    return series;
  }

  Numbers lengths;
  Numbers places;
  std::span<const LayoutPtr> items;
};

Status append_listed(Parts& parts, const BlockList& list, std::int64_t unit) {
  // A series may need a nested layout of its own, which a short one does not repay.
  constexpr std::int64_t kShortestSeries = 8;
  for (std::size_t i = 0; i < list.places.size();) {
    Blocks blocks = list.series_from(i);
    if (blocks.count < kShortestSeries) blocks.count = 1;
    PLUMB_TRY(append(parts, blocks, unit, list.item(i)));
    i += static_cast<std::size_t>(blocks.count);
  }
  return {};
}

// The indices that an array type selects along one dimension.
struct Axis {
  std::int64_t size = 0;
  Blocks whole{};
  Blocks tail{.count = 0};
};

Result<LayoutPtr> array_layout(std::vector<Axis> axes, std::int64_t order, LayoutPtr layout) {
  if (order == MPI_ORDER_C) std::reverse(axes.begin(), axes.end());
  for (const Axis& axis : axes) {
    const std::int64_t unit = layout->extent();
    Parts parts;
    PLUMB_TRY(append(parts, axis.whole, unit, layout));
    PLUMB_TRY(append(parts, axis.tail, unit, layout));
    PLUMB_LET(extent, scaled(axis.size, unit));
    PLUMB_LET(slice, Layout::make(parts, extent, kMaxDepth));
    layout = slice;
  }
  return layout;
}

// ndims, sizes, subsizes, starts, order.
std::vector<Axis> subarray_axes(Numbers arguments) {
  const auto rank = static_cast<std::size_t>(arguments[0]);
  const Numbers columns = arguments.subspan(1);
  std::vector<Axis> axes;
  for (std::size_t d = 0; d < rank; ++d) {
    axes.push_back({.size = columns[d],
                    .whole = {.first = columns[2 * rank + d], .length = columns[rank + d]}});
  }
  return axes;
}

// Every distribution deals out blocks of some length in turn.
Axis cyclic_axis(std::int64_t size, std::int64_t distribution, std::int64_t length,
                 std::int64_t processes, std::int64_t coordinate) {
  if (distribution == MPI_DISTRIBUTE_NONE) {
    length = size;
  } else if (length == MPI_DISTRIBUTE_DFLT_DARG) {
    length = distribution == MPI_DISTRIBUTE_CYCLIC ? 1 : (size + processes - 1) / processes;
  }
  if (size <= 0 || length <= 0) return {.size = size, .whole = {.count = 0}};
  const std::int64_t first = coordinate * length;
  const std::int64_t period = processes * length;
  const std::int64_t count = first + length <= size ? (size - first - length) / period + 1 : 0;
  const std::int64_t rest = first + count * period;
  return {.size = size,
          .whole = {.first = first, .count = count, .step = period, .length = length},
          .tail = {.first = rest, .length = size - rest}};
}

// size, rank, ndims, gsizes, distribs, dargs, psizes, order.
std::vector<Axis> darray_axes(Numbers arguments) {
  const auto rank = static_cast<std::size_t>(arguments[2]);
  const Numbers columns = arguments.subspan(3);
  std::vector<Axis> axes(rank);
  // The grid of processes is in row-major order, whatever the array's order.
  std::int64_t process = arguments[1];
  for (std::size_t d = rank; d-- > 0;) {
    const std::int64_t processes = std::max<std::int64_t>(columns[3 * rank + d], 1);
    axes[d] = cyclic_axis(columns[d], columns[rank + d], columns[2 * rank + d], processes,
                          process % processes);
    process /= processes;
  }
  return axes;
}

Status append_constructor(Parts& parts, int combiner, Numbers arguments,
                          std::span<const LayoutPtr> items) {
  if (items.empty()) return {};  // A struct without members.
  const LayoutPtr& item = items.front();
  const bool in_items = combiner == MPI_COMBINER_VECTOR || combiner == MPI_COMBINER_INDEXED ||
                        combiner == MPI_COMBINER_INDEXED_BLOCK;
  const std::int64_t unit = in_items ? item->extent() : 1;
  switch (combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
      return append(parts, {}, unit, item);
    case MPI_COMBINER_CONTIGUOUS:
      return append(parts, {.length = arguments[0]}, unit, item);
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
      return append(parts, {.count = arguments[0], .step = arguments[2], .length = arguments[1]},
                    unit, item);
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_STRUCT: {
      const auto count = static_cast<std::size_t>(arguments[0]);
      return append_listed(
          parts, {arguments.subspan(1, count), arguments.subspan(1 + count, count), items}, unit);
    }
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
      return append_listed(parts, {arguments.subspan(1, 1), arguments.subspan(2), items}, unit);
    default:
      return fail(Code::type, "a datatype has the unknown combiner {}", combiner);
  }
}

}  // namespace

Result<LayoutPtr> construct_layout(int combiner, Numbers arguments,
                                   std::span<const LayoutPtr> items, std::int64_t extent) {
  if (combiner == MPI_COMBINER_SUBARRAY) {
    return array_layout(subarray_axes(arguments), arguments.back(), items.front());
  }
  if (combiner == MPI_COMBINER_DARRAY) {
    return array_layout(darray_axes(arguments), arguments.back(), items.front());
  }
  Parts parts;
  PLUMB_TRY(append_constructor(parts, combiner, arguments, items));
  return Layout::make(parts, extent, kMaxDepth);
}

}  // namespace plumb::mpi
