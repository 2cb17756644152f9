#include "datatype/layout.hpp"

#include <iterator>
#include <utility>
#include <vector>

namespace plumb::core {
namespace {

// An item of at most this many pieces is copied into its parent instead of nested, so that its
// blocks can merge with their neighbours. The bound keeps memory proportional to the description.
constexpr std::size_t kMostPiecesCopied = 4;

Status layout_overflows() {
  return fail(Code::count, "a datatype's size or offsets do not fit in 63 bits");
}

bool shift(Footprint& footprint, std::int64_t distance) {
  return !__builtin_add_overflow(footprint.first, distance, &footprint.first) &&
         !__builtin_add_overflow(footprint.end, distance, &footprint.end);
}

// Makes `all` the footprint of its data followed by that of `more`, which has some.
bool extend(Footprint& all, const Footprint& more) {
  if (all.bytes == 0) {
    all = more;
    return true;
  }
  const auto apart = static_cast<std::uint64_t>(more.first) - static_cast<std::uint64_t>(all.first);
  all.spacing = std::min({all.spacing, more.spacing, Alignment::found_in(apart)});
  all.contiguous = all.contiguous && more.contiguous && more.first == all.end;
  all.first = std::min(all.first, more.first);
  all.end = std::max(all.end, more.end);
  std::int64_t total = 0;
  std::int64_t span = 0;
  if (__builtin_add_overflow(all.bytes, more.bytes, &total)) return false;
  all.bytes = static_cast<std::uint64_t>(total);
  return !__builtin_sub_overflow(all.end, all.first, &span);
}

bool fold(Piece& piece, std::uint64_t times, std::int64_t step) {
  return piece.inner == nullptr ? piece.run.repeat(times, step)
                                : piece.run.continue_for(times, step);
}

Piece repeated(const Layout& item, std::uint64_t times, std::int64_t step) {
  if (item.pieces().size() == 1) {
    Piece piece = item.pieces().front();
    if (fold(piece, times, step)) return piece;
  }
  return {.run = {0, item.size(), times, times == 1 ? 0 : step}, .inner = &item};
}

}  // namespace

// A layout with the storage behind it. It owns the layouts that its pieces name.
class Layout::Made : public Layout, public std::enable_shared_from_this<Made> {
 public:
  Made() { made_ = true; }
  Made(const Made&) = delete;
  Made& operator=(const Made&) = delete;

  // The outermost destructor ends the nested layouts in a loop, so depth costs no stack.
  ~Made() {
    static thread_local std::vector<LayoutPtr>* ending = nullptr;
    if (ending != nullptr) {
      std::move(owned.begin(), owned.end(), std::back_inserter(*ending));
      return;
    }
    ending = &owned;
    while (!owned.empty()) {
      const LayoutPtr last = std::move(owned.back());
      owned.pop_back();
    }
    ending = nullptr;
  }

  std::vector<Piece> storage;
  std::vector<LayoutPtr> owned;
};

class Layout::Builder {
 public:
  enum class View : bool { fields, elementwise };

  static Result<std::shared_ptr<Made>> build(std::span<const LayoutPart> parts, std::int64_t extent,
                                             View view, std::size_t max_depth) {
    Builder builder;
    for (const LayoutPart& part : parts) {
      const Layout& item = view == View::fields ? *part.item : part.item->elementwise();
      if (!builder.add(part, item)) return layout_overflows();
    }
    if (builder.made_->depth_ > max_depth) {
      return fail(Code::limit, "a datatype nests more than {} irregular levels; flatten it",
                  max_depth);
    }
    return builder.finish(extent);
  }

 private:
  // The footprint goes first: once it fits, so does every product of counts in the pieces.
  bool add(const LayoutPart& part, const Layout& item) {
    if (part.count == 0 || part.length == 0 || item.size() == 0) return true;
    Footprint block = item.footprint();
    if (!block.repeat(part.length, item.extent())) return false;
    Footprint blocks = block;
    if (!blocks.repeat(part.count, part.stride) || !shift(blocks, part.offset)) return false;
    const bool uniform = made_->size() == 0 || made_->element_ == item.element();
    made_->element_ = uniform ? item.element() : std::nullopt;
    if (!extend(made_->footprint_, blocks)) return false;

    Piece piece = repeated(item, part.length, item.extent());
    LayoutPtr level;
    if (!fold(piece, part.count, part.stride)) {
      Builder one_block;
      one_block.made_->footprint_ = block;
      one_block.append(piece, 0);
      level = one_block.finish(0);
      piece = repeated(*level, part.count, part.stride);
    }
    append(piece, part.offset);
    return true;
  }

  void append(const Piece& piece, std::int64_t offset) {
    if (piece.inner == nullptr || piece.run.count > 1 ||
        piece.inner->pieces().size() > kMostPiecesCopied) {
      push(piece, offset);
      return;
    }
    for (const Piece& inner : piece.inner->pieces()) {
      push(inner, wrapping_add(offset, piece.run.offset));
    }
  }

  void push(Piece piece, std::int64_t offset) {
    piece.run.offset = wrapping_add(piece.run.offset, offset);
    piece.start = 0;
    if (!made_->storage.empty()) {
      Piece& last = made_->storage.back();
      if (is_one_block(last) && is_one_block(piece) &&
          wrapping_add(last.run.offset, last.run.block) == piece.run.offset) {
        last.run.block += piece.run.block;
        return;
      }
      piece.start = last.start + last.run.bytes();
    }
    if (piece.inner != nullptr &&
        (made_->owned.empty() || made_->owned.back().get() != piece.inner)) {
      made_->owned.push_back(piece.inner->shared_from_this());
      made_->depth_ = std::max(made_->depth_, static_cast<std::uint16_t>(piece.inner->depth_ + 1));
    }
    made_->storage.push_back(piece);
  }

  static bool is_one_block(const Piece& piece) {
    return piece.inner == nullptr && piece.run.count == 1;
  }

  std::shared_ptr<Made> finish(std::int64_t extent) {
    made_->storage.shrink_to_fit();
    made_->pieces_ = made_->storage;
    made_->extent_ = extent;
    return std::move(made_);
  }

  std::shared_ptr<Made> made_ = std::make_shared<Made>();
};

Result<LayoutPtr> Layout::make(std::span<const LayoutPart> parts, std::int64_t extent,
                               std::size_t max_depth) {
  bool padded = false;
  for (const LayoutPart& part : parts) {
    if (part.item == nullptr) return fail(Code::argument, "a part of a datatype has no type");
    padded = padded || part.item->elementwise_ != nullptr;
  }
  PLUMB_LET(made, Builder::build(parts, extent, Builder::View::fields, max_depth));
  if (padded) {
    PLUMB_LET(whole, Builder::build(parts, extent, Builder::View::elementwise, max_depth));
    made->elementwise_ = whole.get();
    made->owned.push_back(std::move(whole));
  }
  return LayoutPtr(std::move(made));
}

LayoutPtr Layout::shared_from_this() const {
  if (!made_) return {LayoutPtr(), this};
  return static_cast<const Made&>(*this).std::enable_shared_from_this<Made>::shared_from_this();
}

Status shape_overflows(Shape shape) {
  return fail(Code::count, "{} items of {} bytes, {} bytes apart, do not fit in 63 bits",
              shape.count, shape.layout->size(), shape.layout->extent());
}

}  // namespace plumb::core
