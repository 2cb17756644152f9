plumb_unit_test(window dead_owner_test.cpp framing_test.cpp lock_word_test.cpp responder_test.cpp LABELS cross)
if(NOT CMAKE_CROSSCOMPILING) # qemu-user has no cross-memory attach.
  target_sources(window_test PRIVATE help_test.cpp)
endif()
