#include "transports/fabric/pins.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "base/report.hpp"
#include "memory/segment.hpp"
#include "transports/fabric/lock_limit.hpp"
#include "transports/fabric/unmap_watch.hpp"

namespace plumb::core::fabric {
namespace {

// Registering touches every page, so a copy from a huge range takes only the blocks that it meets.
constexpr Alignment kKeptBlock = Alignment::exactly<16 * kMiB>();

std::uintptr_t end_of(ConstBytes memory) { return address_of(memory.data()) + memory.size(); }

// What the kernel counts against the limit.
std::uint64_t bytes_in_pages(ConstBytes memory) {
  return page_alignment().round_up(end_of(memory)) -
         page_alignment().round_down(address_of(memory.data()));
}

Bytes blocks_around(ConstBytes buffer, Bytes range) {
  const std::uintptr_t first = std::max<std::uintptr_t>(
      address_of(range.data()), kKeptBlock.round_down(address_of(buffer.data())));
  const std::uint64_t after =
      std::min<std::uint64_t>(end_of(range) - end_of(buffer), kKeptBlock.padding(end_of(buffer)));
  return {pointer_to(first), static_cast<std::size_t>(end_of(buffer) + after - first)};
}

}  // namespace

Pin::~Pin() {
  if (handle_.region == nullptr) return;
  owner_.pinner_.unpin(handle_, memory_);
  owner_.pinned_ -= bytes_in_pages(memory_);
}

class Pins::Exposure final : public Registration {
 public:
  Exposure(PinPtr pin, ByteString key) : pin_(std::move(pin)), key_(std::move(key)) {}
  Exposure(const Exposure&) = delete;
  Exposure& operator=(const Exposure&) = delete;
  ~Exposure() override {
    Pins& owner = pin_->owner_;
    const auto [first, last] = owner.kept_.equal_range(address_of(pin_->memory_.data()));
    const auto own =
        std::find_if(first, last, [&](const auto& kept) { return kept.second.pin == pin_; });
    if (own != last) owner.drop(own);
  }

  ByteString key() const override { return key_; }

 private:
  PinPtr pin_;
  ByteString key_;
};

Pins::Pins(Pinner& pinner) : pinner_(pinner), pinned_by_others_(LockLimit::read().pinned) {}

Result<PinPtr> Pins::pin_packets(Bytes packets) {
  serves_local_buffers_ = true;
  watch_ = UnmapWatch::of_this_process();
  Result<PinPtr> pin = try_make(packets, PinUse::packets);
  if (pin.status().code() != Code::no_memory) return pin;
  return fail(Code::no_memory, "it cannot register its buffers; {}", kLockLimitRemedy);
}

std::uint64_t Pins::pinned_by_kernel() const {
  return std::max(LockLimit::read().pinned, pinned_by_others_) - pinned_by_others_;
}

Status Pins::fit_into_limit(std::uint64_t library_bytes, std::uint64_t cards) {
  const LockLimit limit = LockLimit::read();
  if (!limit.bytes || limit.pinned <= pinned_by_others_) return {};
  const std::uint64_t needed = limit.pinned + library_bytes;
  if (*limit.bytes < needed) {
    return fail(Code::no_memory, "it needs {} MiB of locked memory, and the limit is {} KiB; {}",
                needed / kMiB + 1, *limit.bytes / kKiB, kLockLimitRemedy);
  }
  // The other half is for a host MPI, and for what the library pins for each further peer.
  budget_ = pinned_ + (*limit.bytes - needed) / 2 / cards;
  return {};
}

Result<PinPtr> Pins::try_make(Bytes memory, PinUse use) {
  if (bytes_in_pages(memory) > budget_ - pinned_) {
    return fail(Code::no_memory, "the limit on locked memory is near");
  }
  auto pin = std::make_shared<Pin>(*this, memory);
  PLUMB_LET(handle, pinner_.pin(memory, use));
  pin->handle_ = handle;
  pinned_ += bytes_in_pages(memory);
  return PinPtr(std::move(pin));
}

Result<PinPtr> Pins::make_with_room(Bytes memory, PinUse use) {
  Result<PinPtr> pin = try_make(memory, use);
  const bool retries = pin.status().code() == Code::no_memory && memory.size() < budget_;
  return retries && drop_idle() ? try_make(memory, use) : pin;
}

Result<PinPtr> Pins::make_or_warn(Bytes memory, PinUse use) {
  Result<PinPtr> pin = make_with_room(memory, use);
  if (pin.status().code() == Code::no_memory && !std::exchange(gave_notice_, true)) {
    warn_once(fmt::format(
        "cannot register {} bytes with the network card, so some puts and gets take a slower "
        "route; {}",
        memory.size(), kLockLimitRemedy));
  }
  return pin;
}

Result<std::unique_ptr<Registration>> Pins::expose(Bytes memory) {
  const bool serves_copies = serves_local_buffers_ && memory.size() > LastingMemory::kShortBytes;
  if (serves_copies) watch(memory);  // Some programs free memory that is still attached.
  PLUMB_LET(pin, make_or_warn(memory, PinUse::exposed));
  PLUMB_LET(key, pinner_.key_of(pin->handle_, memory));
  auto exposure = std::make_unique<Exposure>(pin, std::move(key));
  if (serves_copies) add(pin, /*exposed=*/true);
  return exposure;
}

Pins::KeptPins::iterator Pins::first_near(std::uintptr_t address) {
  return kept_.lower_bound(address - std::min<std::uintptr_t>(address, longest_));
}

bool Pins::watch(ConstBytes memory) {
  if (watch_ == nullptr) return false;
  forget_unmapped();
  return watch_->watch(memory);
}

void Pins::forget_unmapped() {
  for (const ConstBytes memory : watch_->take_changes(changes_seen_)) forget(memory);
}

void Pins::release_unmapped() {
  if (watch_ != nullptr && watch_->has_changes(changes_seen_)) forget_unmapped();
}

int Pins::bell() const { return watch_ != nullptr ? watch_->bell() : -1; }

PinPtr Pins::find(Bytes buffer) {
  if (watch_ != nullptr) {
    if (!watch_->is_current()) return nullptr;
    forget_unmapped();
  }
  const auto first = first_near(address_of(buffer.data()));
  for (auto at = kept_.upper_bound(address_of(buffer.data())); at != first;) {
    Kept& kept = (--at)->second;
    if (!lies_within(buffer, kept.pin->memory_)) continue;
    kept.last_use = ++uses_;
    return kept.pin;
  }
  return nullptr;
}

PinPtr Pins::obtain(Bytes buffer, Direction direction, bool has_gaps) {
  if (PinPtr found = find(buffer)) return found;
  if (const Bytes range = lasting_ != nullptr ? lasting_->around(buffer) : Bytes();
      !range.empty()) {
    const Bytes blocks = blocks_around(buffer, range);
    watch(blocks);
    if (PinPtr kept = keep(blocks, /*evicts=*/false)) return kept;
    if (PinPtr kept = keep(buffer, /*evicts=*/true)) return kept;
  } else if (!has_gaps && watch(buffer)) {
    // madvise reports before it takes the pages, so a gap's could go after their registration.
    if (PinPtr kept = keep(buffer, /*evicts=*/true)) return kept;
  }
  Result<PinPtr> once =
      make_or_warn(buffer, direction == Direction::put ? PinUse::source : PinUse::local);
  return once.ok() ? std::move(*once) : nullptr;
}

PinPtr Pins::keep(Bytes memory, bool evicts) {
  if (unexposed_ == kMostKept) drop_oldest();
  const Result<PinPtr> pin =
      evicts ? make_with_room(memory, PinUse::local) : try_make(memory, PinUse::local);
  if (!pin.ok()) return nullptr;
  // UCX has the verbs library hide registered pages from forked children, which also splits their
  // mapping. A kernel that can report unmapping needs none of that.
  if (watch_ != nullptr) {
    ::madvise(pointer_to(page_alignment().round_down(address_of(memory.data()))),
              bytes_in_pages(memory), MADV_DOFORK);
  }
  add(*pin, /*exposed=*/false);
  return *pin;
}

void Pins::add(const PinPtr& pin, bool exposed) {
  kept_.emplace(address_of(pin->memory_.data()), Kept{pin, exposed, ++uses_});
  longest_ = std::max(longest_, pin->memory_.size());
  if (!exposed) ++unexposed_;
}

Pins::KeptPins::iterator Pins::drop(KeptPins::iterator kept) {
  if (!kept->second.exposed) --unexposed_;
  if (kept_.size() == 1) longest_ = 0;
  return kept_.erase(kept);
}

void Pins::forget(ConstBytes memory) {
  const std::uintptr_t first = address_of(memory.data());
  for (auto at = first_near(first); at != kept_.end() && at->first < end_of(memory);) {
    at = end_of(at->second.pin->memory_) > first ? drop(at) : std::next(at);
  }
}

void Pins::drop_oldest() {
  drop(std::min_element(kept_.begin(), kept_.end(), [](const auto& one, const auto& other) {
    return std::pair(one.second.exposed, one.second.last_use) <
           std::pair(other.second.exposed, other.second.last_use);
  }));
}

// Returns whether there were any.
bool Pins::drop_idle() {
  const std::size_t before = kept_.size();
  for (auto at = kept_.begin(); at != kept_.end();) {
    at = at->second.pin.use_count() == 1 ? drop(at) : std::next(at);
  }
  return kept_.size() < before;
}

}  // namespace plumb::core::fabric
