#pragma once

#include <plumb/plumb.h>

#include <cstdint>
#include <string_view>

#include "api/handle_table.hpp"
#include "base/settings.hpp"
#include "base/status.hpp"
#include "datatype/element.hpp"

// Checks and conversions of the plain arguments. `name` is the parameter's name in plumb.h.

namespace plumb::core::api {

// The public types and operations are the core's, in the same order, from another starting value.
constexpr bool is_known(plumb_type type) {
  return type >= PLUMB_BYTE && type <= PLUMB_LONG_DOUBLE_INT;
}
constexpr bool is_known(plumb_op op) { return op >= PLUMB_NO_OP && op <= PLUMB_MAXLOC; }
constexpr Element to_core(plumb_type type) { return static_cast<Element>(type - PLUMB_BYTE); }
constexpr Op to_core(plumb_op op) { return static_cast<Op>(op - PLUMB_NO_OP); }
static_assert(to_core(PLUMB_LONG_DOUBLE_INT) == Element::long_double_int);
static_assert(to_core(PLUMB_MAXLOC) == Op::maxloc);

Result<Element> checked_element(plumb_type type);
Result<Op> checked_op(plumb_op op);

// A layout from plumb_contiguous() has its type for an id, and no slot in a table.
constexpr bool is_contiguous(plumb_layout layout) {
  return layout.id != 0 && layout.id < kHandleLimit;
}

Status check_pointer(const void* pointer, std::string_view name);
Status check_size(std::int64_t size, std::string_view name);
// `count` items of `item_bytes` each lie at `data`, as far as can be told.
Status check_array(const void* data, std::int64_t count, std::uint64_t item_bytes,
                   std::string_view name);
Status check_rank(int rank, int size);

// Parses "key=value; key=value", and raises the required alignment to `alignment` if that is more.
Result<InfoEntries> parse_info(const char* info, std::int64_t alignment = 0);

// Copies `value` and a terminator, or leaves `text` alone.
Status write_text(std::string_view value, char* text, std::int64_t capacity);

}  // namespace plumb::core::api
