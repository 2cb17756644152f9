#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

// The linker sends plumb's system calls through this file's wrappers: see CMakeLists.txt.

namespace plumb::test {

// The `nth` call from now that makes a descriptor or a mapping fails for lack of them.
void fail_acquisition(std::int64_t nth);
// The name of the call that was made to fail, or null if the count has not been reached.
const char* failed_acquisition();

// From now on, reads and writes of sockets move only some of their bytes, or are interrupted.
void disturb_transfers();
std::int64_t disturbed_transfers();

// Once sockets have taken `bytes` more bytes, the thread that wrote the last of them calls `pause`.
void pause_sending_after(std::size_t bytes, std::function<void()> pause);

}  // namespace plumb::test
