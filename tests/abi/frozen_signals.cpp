// A client of the release that added signals and values, which uses every name that plumb.hpp
// gained. Add to it, but change nothing: a line that stops compiling or working would break
// someone's program.

#include <array>
#include <plumb/plumb.hpp>
#include <vector>

namespace {

void require(bool condition) {
  if (!condition) throw plumb::error(PLUMB_ERR_ARGUMENT, "wrong result");
}

void use_signals(const plumb::window<long>& window, int other) {
  const std::optional<plumb::epoch> epoch = window.try_lock_shared(other);
  require(epoch.has_value());
  window.put(other, 0, 3 * other + 1);
  window.put_signal(other, 1, std::array{5L, 6L}, 0);
  window.put_signal(other, plumb::layout<long>::strided(2, 1, 2).at(3), std::array{7L, 8L}, 0, 2);
  window.signal(other, 1);
  window.signal(other, 1, 2);
  window.signal_wait(0, 3);
  require(window.signal_wait_any({2, 1}, {1, 3}) == 1);
  require(window.signal_wait_any(std::vector{1}, std::vector<std::int64_t>{1}) == 0);
  require(window.signal_count(1) == 3 && window.local()[0] == 4 - 3 * other);
  require(window.local()[2] == 6 && window.local()[5] == 8);
}

void use_atomics(const plumb::window<long>& window, int other) {
  const auto epoch = window.try_lock(other, PLUMB_NO_CHECK);
  const plumb::atomic_ref<long> cell = window.atomic(other, 6);
  cell.store(1);
  plumb::atomic_ref<long>::value_type seen = cell.load();
  require(cell.compare_exchange_strong(seen, 2) && !cell.compare_exchange_weak(seen, 3));
  require(cell.exchange(4) == 2 && cell.fetch_add(2) == 4 && cell.fetch_sub(1) == 6);
  require(cell.fetch_and(3) == 5 && cell.fetch_or(6) == 1 && cell.fetch_xor(2) == 7);
  require(cell.fetch_min(2) == 5 && cell.fetch_max(8) == 2);
  cell = 1;
  cell += 4;
  cell -= 2;
  cell |= 8;
  cell &= 10;
  cell ^= 1;
  require(++cell == 12 && cell++ == 12 && --cell == 12 && cell-- == 12 && cell == 11);
}

}  // namespace

int main() try {
  const plumb::job job;
  const plumb::team& world = job.world();
  const int other = 1 - world.rank();
  const auto window = plumb::window<long>::allocate(world, 7);
  use_signals(window, other);
  world.barrier();
  use_atomics(window, other);
  require(world.all_to_all(std::array{other, other}) == std::vector{1, 0});
  return 0;
} catch (const plumb::error&) {
  return 1;
}
