// A team's collective calls. The ranks first agree that all their arguments are good and match.

#include <algorithm>
#include <initializer_list>

#include "api/arguments.hpp"
#include "api/checked_collective.hpp"
#include "api/handles.hpp"

using namespace plumb::core;
using namespace plumb::core::api;

namespace {

enum class Collective : std::uint8_t { broadcast = 1, all_gather, all_reduce, all_to_all };

// Changing any one value changes the result, as the multiplier is odd.
std::uint64_t fingerprint_of(Collective call, std::initializer_list<std::int64_t> values) {
  constexpr std::uint64_t kMultiplier = 0x9e3779b97f4a7c15;
  auto digest = static_cast<std::uint64_t>(call);
  for (const std::int64_t value : values) {
    digest = digest * kMultiplier + static_cast<std::uint64_t>(value);
  }
  return digest;
}

Status check_broadcast(const Team& team, int root, const void* data, std::int64_t bytes) {
  PLUMB_TRY(check_rank(root, team.size()));
  return check_array(data, bytes, 1, "data");
}

Status check_all_gather(const Team& team, const void* mine, const void* all, std::int64_t bytes) {
  PLUMB_TRY(check_array(mine, bytes, 1, "mine"));
  return check_array(all, bytes, static_cast<std::uint64_t>(team.size()), "all");
}

Status check_all_to_all(const Team& team, const void* source, const void* result,
                        std::int64_t bytes) {
  const auto ranks = static_cast<std::uint64_t>(team.size());
  PLUMB_TRY(check_array(source, bytes, ranks, "source"));
  PLUMB_TRY(check_array(result, bytes, ranks, "result"));
  const auto [low, high] = std::minmax({address_of(source), address_of(result)});
  if (low == high || high - low >= bytes * ranks) return {};
  return fail(Code::argument,
              "`source` and `result` overlap; pass the same buffer, or separate ones");
}

Status check_all_reduce(const void* data, std::int64_t count, plumb_type type, plumb_op op) {
  PLUMB_LET(element, checked_element(type));
  PLUMB_LET(reduction, checked_op(op));
  if (reduction == Op::no_op || reduction == Op::replace || !supports(element, reduction)) {
    return fail(Code::op, "{} is not a reduction of {}", name_of(reduction), info_of(element).name);
  }
  return check_array(data, count, info_of(element).size, "data");
}

}  // namespace

[[gnu::noinline]] plumb_status plumb_barrier(plumb_team team) {
  return with(__func__, team, [](Team& found) {
    const CheckedCollective checked(found);
    return found.barrier();
  });
}

[[gnu::noinline]] plumb_status plumb_broadcast(plumb_team team, int root, void* data,
                                               int64_t bytes) {
  return with(__func__, team, [&](Team& found) -> Status {
    const CheckedCollective checked(found);
    PLUMB_TRY(found.agree(check_broadcast(found, root, data, bytes),
                          fingerprint_of(Collective::broadcast, {root, bytes})));
    return found.broadcast({static_cast<std::byte*>(data), static_cast<std::size_t>(bytes)}, root);
  });
}

[[gnu::noinline]] plumb_status plumb_all_gather(plumb_team team, const void* mine, void* all,
                                                int64_t bytes) {
  return with(__func__, team, [&](Team& found) -> Status {
    const CheckedCollective checked(found);
    PLUMB_TRY(found.agree(check_all_gather(found, mine, all, bytes),
                          fingerprint_of(Collective::all_gather, {bytes})));
    const auto each = static_cast<std::size_t>(bytes);
    return found.all_gather(
        {static_cast<const std::byte*>(mine), each},
        {static_cast<std::byte*>(all), each * static_cast<std::size_t>(found.size())});
  });
}

[[gnu::noinline]] plumb_status plumb_all_to_all(plumb_team team, const void* source, void* result,
                                                int64_t bytes_per_rank) {
  return with(__func__, team, [&](Team& found) -> Status {
    const CheckedCollective checked(found);
    PLUMB_TRY(found.agree(check_all_to_all(found, source, result, bytes_per_rank),
                          fingerprint_of(Collective::all_to_all, {bytes_per_rank})));
    const auto bytes = static_cast<std::size_t>(bytes_per_rank * found.size());
    return found.all_to_all({static_cast<const std::byte*>(source), bytes},
                            {static_cast<std::byte*>(result), bytes});
  });
}

[[gnu::noinline]] plumb_status plumb_all_reduce(plumb_team team, void* data, int64_t count,
                                                plumb_type type, plumb_op op) {
  return with(__func__, team, [&](Team& found) -> Status {
    const CheckedCollective checked(found);
    PLUMB_TRY(found.agree(check_all_reduce(data, count, type, op),
                          fingerprint_of(Collective::all_reduce, {count, type, op})));
    return found.all_reduce(data, static_cast<std::size_t>(count), to_core(type), to_core(op));
  });
}
