#pragma once

#include <cstdint>

#include "datatype/layout.hpp"

namespace plumb::core {

// `count` blocks of `block` bytes. They start `stride` bytes apart, the first at `offset`.
struct Run {
  std::int64_t offset = 0;
  std::uint64_t block = 0;
  std::uint64_t count = 0;
  std::int64_t stride = 0;

  std::uint64_t bytes() const { return block * count; }
  bool operator==(const Run&) const = default;
};

// Walks the data of a shape in order, in runs that are as long as possible. Copyable, and free of
// allocation for layouts of ordinary depth. The shape has passed measure(), and its layout outlives
// the cursor.
class Cursor {
 public:
  Cursor() = default;
  explicit Cursor(Shape shape);

  bool done() const;

  // The next run, of at most `limit` bytes, which is not 0: whole blocks if one fits, otherwise a
  // piece of one. Over an elementwise layout, a limit of whole elements never splits an element.
  Run next(std::uint64_t limit);
};

// Walks two cursors in step over their next `bytes` bytes, which both have. Calls
// `visit(const Run& a, const Run& b)` with runs of equal `block` and `count`; a contiguous side is
// cut to the blocks of the other, so a strided transfer is one call.
template <class Visit>
void zip(Cursor& a, Cursor& b, std::uint64_t bytes, Visit visit);

}  // namespace plumb::core
