#pragma once

#include <map>
#include <set>
#include <thread>
#include <unordered_map>

#include "window/origin/completion.hpp"
#include "window/origin/routes.hpp"
#include "window/target/local_target.hpp"

namespace plumb::core {

// The mapped region of a dynamic window that a thread used last, for its hot paths.
struct RecentRegion {
  std::uint64_t context = 0;
  const Target* target = nullptr;
  std::uint64_t generation = 0;
  std::uint64_t first = 0;  // It and `end` are addresses in the target's process.
  std::uint64_t end = 0;
  std::uint64_t shift = 0;  // From such an address to this process's.
  StripeView stripes;
};

// What an origin knows of the regions of a dynamic window. Only the target has the truth. An origin
// on its node asks about each region once, and trusts the answer until the target's generation
// count moves. Any other origin leaves the check to the target, and asks first only if the
// operation takes more than one record and its route has no key to it. Under the engine's lock,
// which resolve() takes.
class RegionCache {
 public:
  struct Resolution {
    std::optional<MappedMemory> memory{};  // If this process can address the target's data.
    bool must_complete = false;            // Otherwise: before the call returns.
  };

  // `remembers`: whether hot paths may use what it finds.
  RegionCache(const Team& team, TargetTable& targets, const LocalTarget& local, Routes& routes,
              Completion& completion, PeerMappings& mappings, bool remembers)
      : team_(team),
        targets_(targets),
        local_(local),
        routes_(routes),
        completion_(completion),
        mappings_(mappings),
        remembers_(remembers) {}

  // Checks that the access lies in attached memory. What is mapped stays so until this thread's
  // next call.
  Result<Resolution> resolve(int rank, Access& access);

  // Whether those bytes are known to lie in one region that this process does not map.
  bool knows_unmapped(int rank, std::uint64_t address, std::uint64_t bytes,
                      const EngineLock& lock) const;

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local RecentRegion recent{};

 private:
  struct KnownRegion {
    Region region;  // Of 0 bytes if nothing is attached there.
    StripeView stripes{};
    std::shared_ptr<const ChunkMapping> mapping{};
  };

  // A detach voids all the regions, but most are still attached and will be asked about again. So
  // their chunks stay mapped, and the next question also asks which of those the target has freed.
  struct KnownTarget {
    std::uint64_t generation = 0;
    std::map<std::uint64_t, KnownRegion> regions;  // By their ends.
    std::set<std::shared_ptr<const ChunkMapping>> chunks;
  };
  using Chunks = std::vector<std::shared_ptr<const ChunkMapping>>;

  Result<KnownRegion> find(int rank, std::uint64_t address, EngineLock& lock);
  Result<KnownRegion> ask(int rank, std::uint64_t address, const Chunks& doubted, EngineLock& lock);
  Status check_blocks(int rank, const Access& access, Region region, EngineLock& lock);
  MappedMemory use_mapped(int rank, const KnownRegion& known, std::uint64_t address,
                          std::uint64_t generation);

  const Team& team_;
  TargetTable& targets_;
  const LocalTarget& local_;
  Routes& routes_;
  Completion& completion_;
  PeerMappings& mappings_;
  bool remembers_;
  std::map<int, KnownTarget> known_;
  // Each thread's recent chunk, which it uses without a lock.
  std::unordered_map<std::thread::id, std::shared_ptr<const ChunkMapping>> pinned_;
};

}  // namespace plumb::core
