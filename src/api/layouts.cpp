// Strided and indexed layouts. A program never repeats one by its extent, so they have none.

#include <vector>

#include "api/arguments.hpp"
#include "api/handles.hpp"
#include "memory/segment.hpp"

using namespace plumb::core;
using namespace plumb::core::api;

namespace {

Status publish_layout(std::span<const LayoutPart> parts, plumb_layout* layout) {
  PLUMB_TRY(check_pointer(layout, "layout"));
  HandleTable<const Layout>::Reservation slot(layout_table);
  PLUMB_TRY(slot.status("layout"));
  PLUMB_LET(made, Layout::make(parts, /*extent=*/0));
  *layout = {.id = slot.fill(std::move(made)), .count = 1};
  return {};
}

}  // namespace

plumb_layout plumb_contiguous(int64_t count, plumb_type type) {
  // An unknown type must not pass for the id of another layout.
  constexpr std::uint64_t kUnknownType = 1;
  return {.id = is_known(type) ? std::uint64_t{type} : kUnknownType, .count = count};
}

plumb_status plumb_layout_strided(plumb_layout block, int64_t count, int64_t stride,
                                  plumb_layout* layout) {
  return guarded(__func__, [&]() -> Status {
    PLUMB_LET(shape, resolve(block, "block"));
    PLUMB_TRY(check_size(count, "count"));
    const LayoutPart part{.count = static_cast<std::uint64_t>(count),
                          .stride = stride,
                          .length = shape.count,
                          .item = shape.layout->shared_from_this()};
    return publish_layout({&part, 1}, layout);
  });
}

plumb_status plumb_layout_indexed(plumb_type type, int64_t count, const int64_t* offsets,
                                  const int64_t* lengths, plumb_layout* layout) {
  return guarded(__func__, [&]() -> Status {
    PLUMB_LET(element, checked_element(type));
    PLUMB_TRY(check_array(offsets, count, sizeof *offsets, "offsets"));
    const auto blocks = static_cast<std::size_t>(count);
    PLUMB_TRY(check_affordable(blocks * sizeof(LayoutPart)));

    const LayoutPtr item = Layout::of(element).shared_from_this();
    std::vector<LayoutPart> parts;
    parts.reserve(blocks);
    for (std::size_t i = 0; i < blocks; ++i) {
      const std::int64_t length = lengths != nullptr ? lengths[i] : 1;
      if (length < 0) return fail(Code::count, "`lengths[{}]` is negative: {}", i, length);
      parts.push_back(
          {.offset = offsets[i], .length = static_cast<std::uint64_t>(length), .item = item});
    }
    return publish_layout(parts, layout);
  });
}

plumb_status plumb_layout_free(plumb_layout* layout) {
  return guarded(__func__, [&]() -> Status {
    PLUMB_TRY(check_pointer(layout, "layout"));
    if (layout->id != 0 && !is_contiguous(*layout)) {
      PLUMB_TRY(resolve(*layout, "layout"));
      layout_table.erase(layout->id);
    }
    *layout = {};
    return {};
  });
}
