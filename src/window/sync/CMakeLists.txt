target_sources(plumb_core PRIVATE active_sync.cpp deferred_lock.cpp epochs.cpp lock_client.cpp
  passive_sync.cpp poller.cpp signal_sync.cpp)
