#include "window/origin/mapped_route.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "datatype/cursor.hpp"
#include "kernels/copy.hpp"
#include "window/shared/memory_fence.hpp"

namespace plumb::core {
namespace {

// Small enough to stay in the first-level cache between packing and reducing.
constexpr std::size_t kOperandBounceBytes = 8 * kKiB;

// One of the origin's ends, as the adjacent and aligned elements that an Updater works on.
class OperandStage {
 public:
  // The buffer stays uninitialised: clearing it would cost more than most operations.
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
  OperandStage(const End& end, Element element, bool forced) : end_(end), element_(element) {
    if (end.footprint.bytes == 0) return;
    if (end.footprint.contiguous && end.alignment() >= info_of(element).alignment && !forced) {
      in_place_ = end.first();
    } else {
      cursor_.emplace(end.shape);
    }
  }

  bool bounces() const { return cursor_.has_value(); }
  // Null if the end is unused.
  std::byte* at(std::uint64_t done) {
    if (bounces()) return buffer_.data();
    return in_place_ != nullptr ? in_place_ + done : nullptr;
  }
  void fill(std::uint64_t bytes) {
    if (cursor_) pack({buffer_.data(), bytes}, end_.base, *cursor_, element_);
  }
  void empty(std::uint64_t bytes) {
    if (cursor_) unpack(end_.base, *cursor_, {buffer_.data(), bytes}, element_);
  }

 private:
  const End& end_;
  Element element_;
  std::byte* in_place_ = nullptr;
  std::optional<Cursor> cursor_;
  alignas(kLineBytes) std::array<std::byte, kOperandBounceBytes> buffer_;
};

void copy_directly(const Access& access, std::byte* window_base) {
  End target = access.target;
  target.base = displaced(window_base, access.offset);
  const End& to = access.sends() ? target : access.result;
  const End& from = access.sends() ? access.source : target;
  if (to.footprint.contiguous && from.footprint.contiguous) {
    copy_bytes(to.first(), from.first(), access.bytes);
    return;
  }
  Cursor to_cursor(to.shape);
  Cursor from_cursor(from.shape);
  copy_shaped(to.base, to_cursor, from.base, from_cursor, access.bytes);
}

// False as in Updater.
bool update_directly(const Access& access, Updater& updater) {
  if (access.verb == Verb::compare_and_swap) {
    return updater.compare_and_swap(access.offset + access.target.footprint.first,
                                    access.source.first(), access.compare, access.result.first());
  }
  // Programs do fetch into the operand's buffer, and the fetch comes first.
  const bool aliased = access.fetches() && access.source.first() == access.result.first();
  OperandStage operand(access.source, access.element, aliased);
  OperandStage fetched(access.result, access.element, false);
  const std::uint64_t step =
      operand.bounces() || fetched.bounces() ? kOperandBounceBytes : access.bytes;

  Cursor target(access.target.shape);
  for (std::uint64_t done = 0; done < access.bytes; done += step) {
    const std::uint64_t bytes = std::min(step, access.bytes - done);
    operand.fill(bytes);
    for (std::uint64_t applied = 0; applied < bytes;) {
      Run run = target.next(bytes - applied);
      run.offset += access.offset;
      const auto skip = [applied](std::byte* data) {
        return data != nullptr ? data + applied : data;
      };
      if (!updater.apply(run, skip(operand.at(done)), skip(fetched.at(done)))) return false;
      applied += run.bytes();
    }
    fetched.empty(bytes);
  }
  return true;
}

}  // namespace

MappedRoute::MappedRoute(const Team& team, const NodeBlock& block, Sessions& sessions)
    : team_(team),
      block_(block),
      pid_(::getpid()),
      help_(team, sessions, HelpedCopy::Means::mapping) {}

Status MappedRoute::carry(int rank, const Target& target, const MappedMemory& memory,
                          const Access& access) {
  Counters::mine().count(counted_as(access.verb), team_.mapper_of(rank));
  if (access.is_atomic()) {
    Updater updater(memory, pid_, access.element,
                    access.verb == Verb::compare_and_swap ? Op::no_op : access.op);
    if (!update_directly(access, updater)) return blame(updater.dead_owner(), rank);
  } else if (access.bytes >= kLongCopyBytes && rank != team_.rank()) {
    PLUMB_TRY(share_copy(rank, target, memory.base, access));
  } else {
    copy_directly(access, memory.base);
  }
  if (access.has_request) complete_loads();
  return {};
}

[[gnu::noinline]] Status MappedRoute::share_copy(int rank, const Target& target,
                                                 std::byte* window_base, const Access& access) {
  // Help is not worth waiting for another thread.
  EngineLock lock = team_.engine().try_lock();
  if (!lock.owns_lock() || !help_.suits(rank, target, access)) {
    lock = {};
    copy_directly(access, window_base);
    return {};
  }
  const auto copy_part = [&](const CopyPiece& part) {
    std::byte* const mapped =
        displaced(window_base, static_cast<std::int64_t>(part.remote - target.extent.address));
    lock.unlock();
    copy_bytes(access.sends() ? mapped : part.local, access.sends() ? part.local : mapped,
               part.bytes);
    lock.lock();
    return Status();
  };
  return help_.run(rank, target, access, copy_part, lock);
}

// The process may belong to another window over the same memory.
Status MappedRoute::blame(std::int32_t pid, int rank) const {
  const std::optional<int> dead = block_.rank_of(pid);
  if (!dead) return died_in_update(pid, rank);
  return team_.failures().blame(
      *dead, fail(Code::peer_failed, "it died while it updated the window of rank {}", rank),
      team_.engine().lock());
}

}  // namespace plumb::core
