#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "datatype/layout.hpp"
#include "datatype/run.hpp"

namespace plumb::core {

// Walks the data of a shape in order, in runs that are as long as possible. Trivially copyable and
// free of allocation: instead of a stack it keeps the innermost loop, and finds the next one from
// its position in the data. The shape has passed measure(), and its layout outlives the cursor.
class Cursor {
 public:
  Cursor() = default;
  explicit Cursor(Shape shape) {
    if (shape.count == 0 || shape.layout->size() == 0) return;
    const Layout& layout = *shape.layout;
    if (const Run* only = layout.only_run()) {
      run_ = *only;
      if (run_.repeat(shape.count, layout.extent())) return;
    }
    shape_ = shape;
    later_ = shape.count * layout.size();
    advance();
  }

  bool done() const { return run_.count == 0; }

  // The next run, of at most `limit` bytes, which is not 0: whole blocks if one fits, otherwise a
  // piece of one. Over an elementwise layout, a limit of whole elements never splits an element.
  Run next(std::uint64_t limit) {
    const std::uint64_t block = std::min(block_left(), limit);
    return take(block, blocks_of(block, limit));
  }

  // What is left of the current block.
  std::uint64_t block_left() const { return run_.block - used_; }

  // How many blocks of `block` bytes one run of at most `limit` bytes can give. `block` is neither
  // 0 nor more than block_left() or `limit`.
  std::uint64_t blocks_of(std::uint64_t block, std::uint64_t limit) const {
    if (block == run_.block) return run_.bytes() <= limit ? run_.count : limit / block;
    const std::uint64_t bytes = std::min(block_left(), limit);
    return bytes == block ? 1 : bytes / block;
  }

  // Consumes `count` such blocks.
  Run take(std::uint64_t block, std::uint64_t count) {
    Run taken{wrapping_add(run_.offset, used_), block, count, run_.stride};
    std::uint64_t finished = count;
    if (block != run_.block) {
      taken.stride = static_cast<std::int64_t>(block);
      used_ += block * count;
      finished = used_ == run_.block ? 1 : 0;
      if (finished != 0) used_ = 0;
    }
    if (count == 1) taken.stride = 0;
    run_.offset = wrapping_step(run_.offset, finished, run_.stride);
    run_.count -= finished;
    if (run_.count == 0 && later_ != 0) advance();
    return taken;
  }

 private:
  // Items of one layout, a stride apart.
  struct Loop {
    const Layout* layout = nullptr;
    std::size_t piece = 0;    // The next one of the current item.
    std::uint64_t items = 0;  // Left, with the current one.
    std::int64_t offset = 0;  // Of the current item.
    std::int64_t stride = 0;
  };

  void advance();
  void find_loop();

  Run run_;                  // The blocks of the current run that are not finished.
  std::uint64_t used_ = 0;   // Bytes taken from the first of them.
  std::uint64_t later_ = 0;  // Bytes that follow the current run.
  Shape shape_;
  Loop loop_;
};

// Walks two cursors in step over their next `bytes` bytes, which both have. Calls
// `visit(const Run& a, const Run& b)` with runs of equal `block` and `count`; a contiguous side is
// cut to the blocks of the other, so a strided transfer is one call.
template <class Visit>
void zip(Cursor& a, Cursor& b, std::uint64_t bytes, Visit visit) {
  while (bytes != 0) {
    const std::uint64_t block = std::min({a.block_left(), b.block_left(), bytes});
    const std::uint64_t count = std::min(a.blocks_of(block, bytes), b.blocks_of(block, bytes));
    const Run from_a = a.take(block, count);
    const Run from_b = b.take(block, count);
    visit(from_a, from_b);
    bytes -= block * count;
  }
}

}  // namespace plumb::core
