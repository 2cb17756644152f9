#pragma once

#include <atomic>
#include <cstddef>

// What the demanding provider has seen. A program that wants to know exports one, as
// plumb_test_tally.
struct ProviderTally {
  std::atomic<std::size_t> registrations = 0;
  std::atomic<std::size_t> registered_bytes = 0;  // At present.
  std::atomic<std::size_t> copies = 0;
};
