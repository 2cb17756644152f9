#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace plumb::core {

struct SourceLine {
  std::string file;
  int line = 0;
};

// What a module's file says of one instruction. Either part may be empty.
struct DebugInfo {
  std::string symbol;             // Mangled.
  std::vector<SourceLine> lines;  // Its own, and then those of the calls that were inlined there.
};

// `address` is as the file counts. The first call loads libdw; without it, nothing is found. Only
// this machine's files are read, never a debuginfod server. Thread-safe.
DebugInfo read_debug_info(const std::string& module, std::uintptr_t address);

}  // namespace plumb::core
