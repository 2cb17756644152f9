#include "transports/fabric/unmap_watch.hpp"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <limits>
#include <sstream>

#include "base/thread.hpp"

namespace plumb::core::fabric {

namespace {

constexpr int kUserModeOnly = 1;  // UFFD_USER_MODE_ONLY, which older headers lack.
constexpr std::size_t kRefusalsPerLook = 16;

ConstBytes between(std::uint64_t first, std::uint64_t end) {
  return {pointer_to(first), static_cast<std::size_t>(end - first)};
}

}  // namespace

UnmapWatch* UnmapWatch::of_this_process() {
  static std::mutex mutex;
  static UnmapWatch* watch = nullptr;
  static pid_t owner = 0;  // A forked child has neither the thread nor the subscriptions.
  const std::scoped_lock lock(mutex);
  if (std::exchange(owner, ::getpid()) != ::getpid()) {
    auto made = std::make_unique<UnmapWatch>();
    watch = made->start() ? made.release() : nullptr;
  }
  return watch;
}

bool UnmapWatch::start() {
  // Without that flag it needs privileges. It limits only faults, and none will come.
  events_ = Descriptor(
      static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | kUserModeOnly)));
  bell_ = Descriptor(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  uffdio_api wanted{};
  wanted.api = UFFD_API;
  wanted.features = UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE |
                    UFFD_FEATURE_EVENT_REMAP | UFFD_FEATURE_PAGEFAULT_FLAG_WP;
  if (!events_ || !bell_ || ::ioctl(events_.get(), UFFDIO_API, &wanted) != 0) return false;
  Result<Mapping> page = Mapping::anonymous(page_alignment().bytes(), page_alignment());
  if (!page.ok()) return false;
  probe_ = std::move(*page);
  Result<std::thread> thread = start_thread("plumb-unmaps", [this] { read_events(); });
  if (!thread.ok()) return false;
  thread->detach();
  (void)subscribe({probe_.data(), probe_.size()});  // Without it, is_current() never holds.
  return true;
}

bool UnmapWatch::subscribe(ConstBytes pages) const {
  uffdio_register wanted{};
  wanted.range = {address_of(pages.data()), pages.size()};
  wanted.mode = UFFDIO_REGISTER_MODE_WP;
  return ::ioctl(events_.get(), UFFDIO_REGISTER, &wanted) == 0;
}

// The kernel refuses this, with EAGAIN, from before it unmaps until the event has been read.
bool UnmapWatch::is_current() const {
  uffdio_writeprotect unprotect{};
  unprotect.range = {address_of(probe_.data()), probe_.size()};
  unprotect.mode = UFFDIO_WRITEPROTECT_MODE_DONTWAKE;
  return ::ioctl(events_.get(), UFFDIO_WRITEPROTECT, &unprotect) == 0;
}

// Whole mappings: subscribing to a part splits one, and then mremap refuses it. Only anonymous
// ones, since a file loses pages in ways that have no event.
bool UnmapWatch::watch(ConstBytes memory) {
  const Area area = area_around(memory);
  return area.anonymous && subscribe(area.memory);
}

UnmapWatch::Area UnmapWatch::area_around(ConstBytes memory) {
  const std::scoped_lock lock(areas_mutex_);
  for (Area& area : areas_) {
    if (!lies_within(memory, area.memory)) continue;
    // No event tells when a file's mapping has made way for other memory.
    if (!area.anonymous && ++refusals_ % kRefusalsPerLook == 0) area = read_area_around(memory);
    return area;
  }
  return areas_[looked_up_++ % areas_.size()] = read_area_around(memory);
}

UnmapWatch::Area UnmapWatch::read_area_around(ConstBytes memory) {
  std::ifstream maps("/proc/self/maps");
  std::optional<std::uint64_t> area_first;
  bool anonymous = true;
  for (std::string line; std::getline(maps, line);) {
    std::istringstream fields(line);
    std::uint64_t first = 0;
    std::uint64_t end = 0;
    char dash = 0;
    fields >> std::hex >> first >> dash >> end;
    if (end <= address_of(memory.data())) continue;
    std::string rights;
    std::string skipped;
    std::string inode;
    fields >> rights >> skipped >> skipped >> inode;
    anonymous &= inode == "0" && rights.starts_with("rw");
    if (!area_first) area_first = first;
    if (end >= address_of(memory.data()) + memory.size()) {
      return {anonymous ? between(*area_first, end) : memory, anonymous};
    }
  }
  return {};
}

void UnmapWatch::read_events() {
  pollfd watched{.fd = events_.get(), .events = POLLIN, .revents = 0};
  while (::poll(&watched, 1, -1) < 0 || (watched.revents & POLLNVAL) == 0) {
    // Reading lets the call return, so the lock comes first: the caller then finds its change.
    const std::scoped_lock lock(changes_mutex_);
    uffd_msg event{};
    if (::read(events_.get(), &event, sizeof event) != sizeof event) continue;
    const std::uint64_t count = count_.load(std::memory_order_relaxed);
    changes_[count % kKeptChanges] =
        event.event == UFFD_EVENT_REMAP
            ? between(event.arg.remap.from, event.arg.remap.from + event.arg.remap.len)
            : between(event.arg.remove.start, event.arg.remove.end);
    count_.store(count + 1, std::memory_order_relaxed);
    ::eventfd_write(bell_.get(), 1);
  }
}

std::vector<ConstBytes> UnmapWatch::take_changes(std::uint64_t& seen) {
  std::unique_lock lock(changes_mutex_);
  const std::uint64_t count = count_.load(std::memory_order_relaxed);
  if (count == seen) return {};
  const std::array<ConstBytes, kKeptChanges> kept = changes_;
  eventfd_t rings = 0;
  ::eventfd_read(bell_.get(), &rings);
  lock.unlock();

  std::vector<ConstBytes> changes;
  if (count - seen > kKeptChanges) {
    constexpr std::uintptr_t kHalf = std::numeric_limits<std::uintptr_t>::max() / 2;
    changes = {between(1, kHalf), between(kHalf, 2 * kHalf)};
    seen = count;
  }
  for (; seen < count; ++seen) changes.push_back(kept[seen % kKeptChanges]);

  const std::scoped_lock areas_lock(areas_mutex_);
  areas_ = {};
  return changes;
}

}  // namespace plumb::core::fabric
