#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string_view>

// The identifiers that every layer shares.

namespace plumb::core {

// Names a process everywhere, whatever its ranks. Random, because the MPI adapter meets its peers
// one communicator at a time and has no job-wide numbering.
enum class ProcessId : std::uint64_t {};

// In order of preference on one node. The values travel in endpoint addresses.
enum class TransportId : std::uint8_t { self, shm, cma, tcp, ofi, ucx };

inline constexpr std::array<std::string_view, 6> kTransportNames{"self", "shm", "cma",
                                                                 "tcp",  "ofi", "ucx"};
inline constexpr std::size_t kTransportCount = kTransportNames.size();

constexpr std::size_t index_of(TransportId id) { return static_cast<std::size_t>(id); }
constexpr std::string_view name_of(TransportId id) { return kTransportNames[index_of(id)]; }

using TransportSet = std::bitset<kTransportCount>;

}  // namespace plumb::core
