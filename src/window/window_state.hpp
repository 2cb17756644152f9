#pragma once

#include <map>
#include <vector>

#include "engine/wait.hpp"
#include "memory/segment.hpp"
#include "window/deferred_lock.hpp"
#include "window/dispatcher.hpp"
#include "window/peer_heaps.hpp"
#include "window/served_window.hpp"
#include "window/window.hpp"

namespace plumb::core {

// The regions of one rank on this node that an origin has asked about.
struct KnownRegions {
  std::uint64_t generation = 0;
  RegionTable table;
};

// All of a window that its hot paths do not need.
struct WindowState {
  WindowState(Runtime& runtime, Team own_team)
      : progress(runtime.progress()),
        engine(progress.engine()),
        dispatcher(runtime.dispatcher()),
        deferring_windows(runtime.deferring_windows()),
        team(std::move(own_team)) {}

  Session& session(int rank) { return dispatcher.session(team.peer(rank)); }
  Wait wait_for(int rank) { return {progress, team.peers(), rank}; }

  Progress& progress;
  Engine& engine;
  Dispatcher& dispatcher;
  std::vector<Window*>& deferring_windows;
  Team team;

  // Fixed at creation.
  Mapping memory;
  NodeBarrier* node_barrier = nullptr;  // Set if all ranks share it.
  std::vector<int> mapped_ranks;        // Those whose Control this process can address.
  bool uses_messages = false;           // For operations or locks, in either direction.
  bool audited = false;
  std::vector<std::unique_ptr<Registration>> exposures;
  std::map<int, ByteString> copy_keys;  // By rank, where its transport needs one.

  std::atomic<bool> may_bounce = false;

  // Changed by synchronisation calls, which the program does not make concurrently.
  std::uint32_t barriers = 0;
  bool locks_late = false;  // In lock_all, on the ranks that are not mapped.
  std::vector<int> started_ranks;
  std::vector<int> posted_ranks;
  std::atomic<bool> exposed = false;  // Between post and wait.

  // Under the engine's lock.
  Hints hints;
  ServedWindow served;
  std::vector<int> busy_ranks;
  std::vector<int> late_locked_ranks;
  DeferredLock deferred_lock;
  std::uint64_t offers = 0;  // Of copies, made so far.
  int copies_before_offer = 0;
  std::map<int, KnownRegions> known_regions;
  PeerHeaps peer_heaps;
  ProbeTimer probe_timer;
};

// Checks the caller's promise in plumb_assert_alignment.
Status check_asserted_alignment(const Hints& hints, const void* base);

}  // namespace plumb::core
