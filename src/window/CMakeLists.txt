target_sources(plumb_core PRIVATE access.cpp active_target.cpp completion.cpp copier.cpp
  creation.cpp deferred_lock.cpp direct.cpp dynamic.cpp helped_copy.cpp operations.cpp
  passive_target.cpp peer_heaps.cpp placement.cpp regions.cpp remote.cpp responder.cpp run_list.cpp
  runtime.cpp session.cpp stripes.cpp transfer.cpp updater.cpp window.cpp)
