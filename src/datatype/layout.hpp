#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "base/alignment.hpp"
#include "base/status.hpp"
#include "datatype/element.hpp"

namespace plumb::core {

class Layout;
using LayoutPtr = std::shared_ptr<const Layout>;

// `count` blocks of `length` adjacent items each. The blocks start `stride` bytes apart, the first
// at `offset`.
struct LayoutPart {
  std::int64_t offset = 0;
  std::uint64_t count = 1;
  std::int64_t stride = 0;
  std::uint64_t length = 1;
  LayoutPtr item;
};

// Where the bytes of one item of a datatype lie, relative to its address. Immutable, and as large
// as its description, however many blocks that describes.
class Layout : public std::enable_shared_from_this<Layout> {
 public:
  // Lives for ever.
  static const Layout& of(Element element);

  // The parts in order, with items `extent` bytes apart. Every MPI constructor is a case of this.
  static Result<LayoutPtr> make(std::span<const LayoutPart> parts, std::int64_t extent);

  std::uint64_t size() const;   // Bytes of data.
  std::int64_t extent() const;  // From one item to the next; may be zero or negative.

  // Empty if the layout mixes element types or has no data.
  std::optional<Element> element() const;

  // The same layout with each padded pair as one whole struct, for the accumulate class. The
  // layout itself holds only the pairs' fields, as a put must. Without such pairs it is *this.
  const Layout& elementwise() const;
};

// `count` items of a layout.
struct Shape {
  const Layout* layout = nullptr;
  std::uint64_t count = 0;
};

// What the checks need to know about a shape.
struct Footprint {
  std::uint64_t bytes = 0;  // Of data.
  std::int64_t first = 0;   // All data lies in [first, end), relative to the address.
  std::int64_t end = 0;
  bool contiguous = true;  // The data fills [first, end) in order.
  Alignment spacing;       // Divides the distance between any two blocks' starts.
};

// In constant time. Fails if a size or an offset overflows 63 bits.
Result<Footprint> measure(Shape shape);

}  // namespace plumb::core
