#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "base/alignment.hpp"
#include "base/status.hpp"
#include "datatype/element.hpp"
#include "datatype/run.hpp"

namespace plumb::core {

class Layout;
using LayoutPtr = std::shared_ptr<const Layout>;

// Levels of nesting. Only those count that cannot be folded into the level below.
inline constexpr std::size_t kMaxLayoutDepth = 256;

// `count` blocks of `length` adjacent items each. The blocks start `stride` bytes apart, the first
// at `offset`.
struct LayoutPart {
  std::int64_t offset = 0;
  std::uint64_t count = 1;
  std::int64_t stride = 0;
  std::uint64_t length = 1;
  LayoutPtr item;
};

// What the checks need to know about a shape.
struct Footprint {
  std::uint64_t bytes = 0;  // Of data.
  std::int64_t first = 0;   // All data lies in [first, end), relative to the address.
  std::int64_t end = 0;
  bool contiguous = true;  // The data fills [first, end) in order.
  // Divides the distance between any two blocks' starts.
  Alignment spacing = Alignment::found_in(0);

  // Becomes that of `times` copies, `step` bytes apart. False if a figure, or the distance from
  // `first` to `end`, overflows 63 bits.
  [[nodiscard, gnu::always_inline]] bool repeat(std::uint64_t times, std::int64_t step) {
    if (times == 1 || bytes == 0) return true;
    if (times == 0) {
      *this = {};
      return true;
    }
    std::int64_t total = 0;
    std::int64_t reach = 0;
    std::int64_t span = 0;
    if (__builtin_mul_overflow(bytes, times, &total) ||
        __builtin_mul_overflow(times - 1, step, &reach) ||
        __builtin_add_overflow(first, std::min<std::int64_t>(reach, 0), &first) ||
        __builtin_add_overflow(end, std::max<std::int64_t>(reach, 0), &end) ||
        __builtin_sub_overflow(end, first, &span)) {
      return false;
    }
    contiguous = contiguous && step == static_cast<std::int64_t>(bytes);
    spacing = std::min(spacing, Alignment::found_in(static_cast<std::uint64_t>(step)));
    bytes = static_cast<std::uint64_t>(total);
    return true;
  }
};

// A layout is a list of these. Each block of the run is plain bytes, or else one item of `inner`.
struct Piece {
  Run run;
  const Layout* inner = nullptr;
  std::uint64_t start = 0;  // Bytes of data in the pieces before it.
};

// Where the bytes of one item of a datatype lie, relative to its address. Immutable, and as large
// as its description, however many blocks that describes.
class Layout {
 public:
  // Lives for ever.
  static const Layout& of(Element element) { return kPlain[static_cast<std::size_t>(element)]; }

  // The parts in order, with items `extent` bytes apart. Every MPI constructor is a case of this.
  // Fails on overflow and past `max_depth`, which is below 2^16.
  static Result<LayoutPtr> make(std::span<const LayoutPart> parts, std::int64_t extent,
                                std::size_t max_depth = kMaxLayoutDepth);

  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;

  // Keeps any layout alive. For an element's own it counts no references.
  LayoutPtr shared_from_this() const;

  std::uint64_t size() const { return footprint_.bytes; }  // Bytes of data.
  // From one item to the next; may be zero or negative.
  std::int64_t extent() const { return extent_; }
  const Footprint& footprint() const { return footprint_; }  // Of one item.

  // Empty if the layout mixes element types or has no data.
  std::optional<Element> element() const { return element_; }

  // The same layout with each padded pair as one whole struct, for the accumulate class. The
  // layout itself holds only the pairs' fields, as a put must. Without such pairs it is *this.
  const Layout& elementwise() const { return elementwise_ != nullptr ? *elementwise_ : *this; }

  // In order. None is empty.
  std::span<const Piece> pieces() const { return pieces_; }

  // Null unless all the data of an item is one run.
  const Run* only_run() const {
    return pieces_.size() == 1 && pieces_[0].inner == nullptr ? &pieces_[0].run : nullptr;
  }

 private:
  class Made;
  class Builder;

  Layout() = default;
  constexpr Layout(Element element, std::span<const Piece> pieces, std::int64_t extent,
                   const Layout* elementwise);

  // Constant-initialised, so that they serve static constructors and exit handlers too.
  static const std::array<Layout, kElementCount> kPlain;
  static const std::array<Layout, kElementCount> kWhole;

  Footprint footprint_;
  std::int64_t extent_ = 0;
  std::span<const Piece> pieces_;
  const Layout* elementwise_ = nullptr;
  std::optional<Element> element_;
  bool made_ = false;  // This is the base of a Made.
  std::uint16_t depth_ = 1;
};

// `count` items of a layout.
struct Shape {
  const Layout* layout = nullptr;
  std::uint64_t count = 0;
};

[[gnu::cold]] Status shape_overflows(Shape shape);

// In constant time. Fails if a size or an offset overflows 63 bits.
inline Result<Footprint> measure(Shape shape) {
  if (shape.count == 0) return Footprint{};
  Footprint footprint = shape.layout->footprint();
  if (!footprint.repeat(shape.count, shape.layout->extent())) return shape_overflows(shape);
  return footprint;
}

}  // namespace plumb::core
