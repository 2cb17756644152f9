#include "window/shared/updater.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>

#include "kernels/copy.hpp"

namespace plumb::core {

Updater::Granule Updater::granule_at(std::int64_t offset) {
  const std::uintptr_t address = address_of(displaced(memory_.base, offset));
  StripeRange& range = memory_.stripes;
  if (!range.holds(address)) range = memory_.directory->find(address);
  const std::uint64_t below = range.view.offset_in_granule(address);
  return {&range.view.at(address), std::min<std::uint64_t>(below, address - range.first),
          std::min<std::uint64_t>(Stripes::kGranule.bytes() - below, range.end - address)};
}

// The bytes lie in two granules at most.
bool Updater::hold(std::int64_t offset, std::uint64_t bytes) {
  const Granule first = granule_at(offset);
  const auto last = offset + static_cast<std::int64_t>(bytes) - 1;
  return hold(first.stripe, bytes <= first.above ? first.stripe : granule_at(last).stripe);
}

bool Updater::hold(Stripe* first, Stripe* last) {
  if (std::less()(last, first)) std::swap(first, last);  // One order for all, against deadlock.
  if (first == lower_ && last == upper_) return true;
  release();
  dead_owner_ = first->lock(own_pid_);
  if (dead_owner_ != 0) return false;
  lower_ = upper_ = first;
  if (last != first) dead_owner_ = last->lock(own_pid_);
  if (dead_owner_ != 0) {
    release();  // The caller takes the engine's lock next, whose holder may want this stripe.
    return false;
  }
  upper_ = last;
  return true;
}

void Updater::release() {
  if (lower_ == nullptr) return;
  if (upper_ != lower_) upper_->unlock();
  lower_->unlock();
  lower_ = upper_ = nullptr;
}

bool Updater::apply(Run run, const std::byte* operand, std::byte* fetched) {
  operand_ = operand;
  fetched_ = fetched;
  while (true) {
    Run rows = run;
    if (const Granule granule = granule_at(run.offset); run.block <= granule.above) {
      if (run.count > 1 && run.stride != 0) {
        const auto stride = static_cast<std::uint64_t>(run.stride);
        const std::uint64_t more =
            run.stride > 0 ? (granule.above - run.block) / stride : granule.below / -stride;
        rows.count = std::min(run.count, 1 + more);
      }
      if (!hold(granule.stripe, granule.stripe)) return false;
      update(rows);
    } else {
      rows.count = 1;
      if (!apply_long_block(run.offset, run.block)) return false;
    }
    run.count -= rows.count;
    if (run.count == 0) return true;
    run.offset += static_cast<std::int64_t>(rows.count) * run.stride;
  }
}

bool Updater::apply_long_block(std::int64_t offset, std::uint64_t bytes) {
  const std::uint64_t size = info_of(element_).size;
  while (bytes > 0) {
    const std::uint64_t room = granule_at(offset).above;
    const std::uint64_t piece = std::clamp(room - room % size, size, bytes);
    if (!hold(offset, piece)) return false;
    update({.offset = offset, .block = piece, .count = 1});
    offset += static_cast<std::int64_t>(piece);
    bytes -= piece;
  }
  return true;
}

void Updater::update(const Run& rows) {
  const ElementInfo& element = info_of(element_);
  std::byte* const target = displaced(memory_.base, rows.offset);
  const auto block = static_cast<std::int64_t>(rows.block);
  const auto count = static_cast<std::int64_t>(rows.count);

  if (fetched_ != nullptr) {
    if (element.padded || count == 1) {
      for (std::int64_t row = 0; row < count; ++row) {
        copy_elements(fetched_ + row * block, target + row * rows.stride, rows.block, element_);
      }
    } else {
      copy_rows(fetched_, block, target, rows.stride, rows.block, rows.count);
    }
    fetched_ += rows.bytes();
  }

  if (kernel_ == nullptr) return;
  if (element.alignment.divides(address_of(target) | (count > 1 ? rows.stride : 0))) {
    kernel_(target, rows.stride, operand_, block, rows.block / element.size, rows.count);
  } else {
    for (std::int64_t row = 0; row < count; ++row) {
      update_misaligned(target + row * rows.stride, operand_ + row * block, rows.block);
    }
  }
  operand_ += rows.bytes();
}

void Updater::update_misaligned(std::byte* target, const std::byte* operand,
                                std::uint64_t bytes) const {
  alignas(kLineBytes) std::array<std::byte, kKiB> bounce{};
  for (std::uint64_t done = 0; done < bytes; done += bounce.size()) {
    const std::uint64_t piece = std::min<std::uint64_t>(bounce.size(), bytes - done);
    copy_elements(bounce.data(), target + done, piece, element_);
    kernel_(bounce.data(), 0, operand + done, 0, piece / info_of(element_).size, 1);
    copy_elements(target + done, bounce.data(), piece, element_);
  }
}

bool Updater::compare_and_swap(std::int64_t offset, const void* operand, const void* compare,
                               void* fetched) {
  const std::size_t size = info_of(element_).size;
  std::array<std::byte, kMaxElementBytes> old{};
  if (!hold(offset, size)) return false;
  std::byte* const target = displaced(memory_.base, offset);
  copy_bytes(old.data(), target, size);
  if (std::memcmp(old.data(), compare, size) == 0) copy_bytes(target, operand, size);
  copy_bytes(fetched, old.data(), size);
  return true;
}

}  // namespace plumb::core
