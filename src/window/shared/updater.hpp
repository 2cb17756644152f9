#pragma once

#include <cstdint>

#include "base/status.hpp"
#include "datatype/element.hpp"
#include "datatype/run.hpp"
#include "kernels/reduce.hpp"
#include "window/shared/stripe_directory.hpp"

namespace plumb::core {

// One rank's window as this process addresses it: offset 0 is at `base`.
struct MappedMemory {
  std::byte* base = nullptr;
  StripeRange stripes;
  const StripeDirectory* directory = nullptr;  // For addresses outside that range.
};

// Applies one accumulate-class operation under the stripes, for an origin that maps the window and
// for a target that got a message alike. Keeps a stripe from one call to the next. The elements may
// be misaligned in the window; they then go through a bounce buffer.
class Updater {
 public:
  Updater(const MappedMemory& memory, std::int32_t own_pid, Element element, Op op)
      : memory_(memory),
        own_pid_(own_pid),
        element_(element),
        kernel_(op == Op::no_op ? nullptr : reduce_kernel(element, op)) {}
  Updater(const Updater&) = delete;
  Updater& operator=(const Updater&) = delete;
  ~Updater() { release(); }

  // `operand` has the run's bytes, adjacent and aligned; no_op does not read it. `fetched`, unless
  // null, receives the old values. False if a process died in the middle of an update.
  [[nodiscard]] bool apply(Run run, const std::byte* operand, std::byte* fetched);

  // The three buffers may lie anywhere.
  [[nodiscard]] bool compare_and_swap(std::int64_t offset, const void* operand, const void* compare,
                                      void* fetched);

  // After a call returned false.
  std::int32_t dead_owner() const { return dead_owner_; }

 private:
  // The stripe of one byte, and how far it reaches from there.
  struct Granule {
    Stripe* stripe;
    std::uint64_t below;
    std::uint64_t above;  // With that byte.
  };

  Granule granule_at(std::int64_t offset);
  bool hold(Stripe* first, Stripe* last);
  bool hold(std::int64_t offset, std::uint64_t bytes);
  void release();
  bool apply_long_block(std::int64_t offset, std::uint64_t bytes);
  void update(const Run& rows);
  void update_misaligned(std::byte* target, const std::byte* operand, std::uint64_t bytes) const;

  MappedMemory memory_;
  std::int32_t own_pid_;
  Element element_;
  ReduceKernel kernel_;
  const std::byte* operand_ = nullptr;
  std::byte* fetched_ = nullptr;
  Stripe* lower_ = nullptr;
  Stripe* upper_ = nullptr;  // Equal to `lower_` unless an element straddles two granules.
  std::int32_t dead_owner_ = 0;
};

}  // namespace plumb::core
