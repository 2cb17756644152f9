target_sources(plumb_core PRIVATE completion.cpp copied_route.cpp copier.cpp copy_batches.cpp
  held_signals.cpp helped_copy.cpp mapped_route.cpp messaged_route.cpp peer_mappings.cpp
  region_cache.cpp region_keys.cpp routes.cpp session.cpp target_table.cpp transfer.cpp)
