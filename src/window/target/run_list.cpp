#include "window/target/run_list.hpp"

#include "datatype/layout.hpp"
#include "window/access/access.hpp"

namespace plumb::core {
namespace {

// `run` is not empty, and has a bounded number of bytes.
Status check_run(const Run& run, const ServedWindow& window) {
  Footprint span{.bytes = run.block, .first = run.offset};
  const bool fits = !__builtin_add_overflow(run.offset, run.block, &span.end) &&
                    span.repeat(run.count, run.stride);
  const std::uint64_t length = fits ? span.end - span.first : run.block;
  if (!window.dynamic) {
    if (fits && span.first >= 0 && static_cast<std::uint64_t>(span.end) <= window.bytes) return {};
    return out_of_range(window.rank, span.first, length, window.bytes);
  }
  if (!fits) return not_attached(window.rank, run.offset, length);
  if (window.regions.covers(span.first, length)) return {};
  for (std::uint64_t i = 0; i < run.count; ++i) {
    const std::uint64_t address = run.offset + i * run.stride;
    if (!window.regions.covers(address, run.block)) {
      return not_attached(window.rank, address, run.block);
    }
  }
  return {};
}

}  // namespace

Status malformed(const MessageHeader& header, std::string_view what) {
  return fail(Code::protocol, "a message of kind {} has {}", static_cast<int>(header.kind), what);
}

Status RunList::read_in_full(const MessageHeader& header, const ServedWindow& window,
                             std::uint64_t limit) {
  if (header.argument == 0 || header.argument > limit) return malformed(header, "a bad length");
  if (!header.has(kScattered)) return check_run(only_, window);
  const ConstBytes payload = data_;
  if (header.offset == 0 || header.offset > kMaxWireRuns ||
      run_list_bytes(header.offset) > payload.size()) {
    return malformed(header, "a bad number of runs");
  }
  size_ = header.offset;
  encoded_ = payload.first(size_ * kWireRunBytes);
  data_ = payload.subspan(run_list_bytes(size_));
  std::uint64_t left = header.argument;
  for (std::size_t i = 0; i < size_; ++i) {
    const Run run = (*this)[i];
    if (run.bytes() == 0 || run.bytes() > left) return malformed(header, "a bad run");
    left -= run.bytes();
    PLUMB_TRY(check_run(run, window));
  }
  return left == 0 ? Status() : malformed(header, "more data than runs");
}

}  // namespace plumb::core
