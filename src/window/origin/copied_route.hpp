#pragma once

#include "window/origin/copier.hpp"
#include "window/origin/copy_batches.hpp"
#include "window/origin/held_signals.hpp"
#include "window/origin/helped_copy.hpp"
#include "window/origin/messaged_route.hpp"
#include "window/origin/region_keys.hpp"
#include "window/origin/target.hpp"

namespace plumb::core {

// The route to a target that a copy transport reaches. Puts and gets go by that, without the help
// of the target's program, unless messages would be quicker. Atomics always go by messages.
class CopiedRoute final : public MessagedRoute {
 public:
  // `key` is that of the whole window. A dynamic window on a fabric has none, and `directory`
  // instead.
  CopiedRoute(const Team& team, int rank, Sessions& sessions, const Target& target,
              const MappedSignals& signals, TransportId transport, ConstBytes key,
              KeyDirectory* directory);

  bool vouches_for(const Access& access) override;
  Status carry(Access& access, EngineLock& lock) override;
  bool try_send(const ShortRecord& record, const EngineLock& lock) override;
  Mark mark(Depth depth) const override;
  void request_completion(const Mark& mark, const EngineLock& lock) override;
  Result<bool> has_reached(const Mark& mark) override;
  bool try_retire() override;
  void abandon(const Status& why, EngineLock& lock) override;

 private:
  class AccessCarrier;

  bool prefers_copy(const Access& access);
  bool joins_burst();
  Status carry_with_signal(Access& access, EngineLock& lock);
  Status carry_to_region(RegionKeys& keys, Access& access, EngineLock& lock);
  Status copy(const CopyBatches::DestinationPtr& to, Access& access, EngineLock& lock);
  Result<std::unique_ptr<RemoteMemory>> open_remote(ConstBytes key) const;
  Status explain(const Status& failure) const;

  const Target& target_;
  TransportId transport_;
  const Abilities& abilities_;
  std::unique_ptr<RemoteMemory> at_once_;  // For a transport that copies at once.
  CopyBatches batches_;                    // For any other.
  CopyBatches::DestinationPtr window_;
  std::optional<RegionKeys> region_keys_;
  HeldSignals held_;
  HelpedCopy help_;
  std::uint8_t short_copies_ = 0;  // Since the route was last idle; counted only up to a burst.
};

}  // namespace plumb::core
