plumb_unit_test(window active_sync_test.cpp copy_batches_test.cpp dead_owner_test.cpp
                first_access_test.cpp framing_test.cpp lock_queue_test.cpp lock_word_test.cpp
                notice_tree_test.cpp passive_sync_test.cpp rank_map_test.cpp region_keys_test.cpp
                regions_test.cpp responder_test.cpp route_test.cpp stripe_directory_test.cpp
                LABELS threads cross)
if(NOT CMAKE_CROSSCOMPILING) # These need the kernel's help between processes.
  target_sources(window_test PRIVATE help_test.cpp observer_test.cpp region_cache_test.cpp)
endif()
