// Programs for the tools to find fault with, through the C++ header. The tests know a line by the
// comment at its end. Usage: native_cases habits|hangs|errors|many

#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <plumb/plumb.hpp>
#include <string_view>

namespace {

using Word = std::int64_t;
using Window = plumb::window<Word>;

constexpr int kRepeats = 100;

void flush_habits(const plumb::team& world) {
  const auto window = Window::allocate(world, kRepeats, "plumb_name=flushes");
  const Word one = 1;
  const auto epoch = window.lock_all();
  for (int i = 0; world.rank() == 0 && i < kRepeats; ++i) {
    window.put(1, i, one);  // @flushed_put
    window.flush(1);        // @flush_each
  }
  for (int i = 0; world.rank() == 1 && i < kRepeats; ++i) window.put(2, i, one);  // @batched_put
  window.flush_all();
}

// The two halves never share a window, and neither frees its own.
void halves(const plumb::team& world) {
  static plumb::team* const half = new plumb::team(world.split(world.rank() / 2));
  static Window* const window = new Window(Window::allocate(*half, 1));  // @unfreed
  const auto epoch = window->lock_shared(0);
  const Word one = 1;
  window->accumulate(0, 0, one, plumb::sum);  // @in_half
}

void errors(const plumb::team& world) {
  for (const char* info : {"", "plumb_name=halo"}) {
    const auto window = Window::allocate(world, 1, info);
    try {
      window.flush(0);
    } catch (const plumb::error& error) {
      std::puts(error.what());
    }
  }
  plumb_barrier(plumb_team{});
  std::puts(plumb_last_error());
}

// More calls than a trace has room for.
void many(const plumb::team& world) {
  const auto window = Window::allocate(world, 1);
  const auto epoch = window.lock_all();
  for (int i = 0; i < 100'000; ++i) window.flush_local_all();  // @many
}

// In each step rank 2 stops, until the test has seen the reports about it.
void hangs(const plumb::team& world) {
  const int rank = world.rank();
  const auto window = Window::allocate(world, 1, "plumb_name=halo;plumb_signals=2");
  const auto step = [&](const char* name, auto others) {
    if (rank == 2) {
      std::fprintf(stderr, "stopping %d for %s\n", ::getpid(), name);
      std::raise(SIGSTOP);
    }
    others();
  };

  step("fence", [&] { window.fence(PLUMB_NO_SUCCEED); });  // @fence
  world.barrier();
  step("barrier", [&] { world.barrier(); });  // @barrier
  step("signal", [&] {
    if (rank == 0) window.signal_wait(1, 5);  // @signal
    if (rank != 2) return;
    const auto epoch = window.lock_shared(0);
    window.signal(0, 1, 5);
  });
  world.barrier();

  // The other two want rank 1's lock, of which one is rank 1 itself.
  if (rank == 2) plumb::check(plumb_lock(window.handle(), 1, PLUMB_EXCLUSIVE, 0));
  world.barrier();
  step("lock", [&] {
    if (rank == 2) plumb::check(plumb_unlock(window.handle(), 1));
    if (rank == 2 || rank == 3) return;
    const auto epoch = window.lock(1);  // @lock
  });
  world.barrier();
  step("create", [&] { Window::allocate(world, 1).free(); });  // @create
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view name = argc > 1 ? argv[1] : "";
  const plumb::job job;
  const plumb::team& world = job.world();
  if (name == "habits") flush_habits(world);
  if (name == "habits") halves(world);
  if (name == "errors") errors(world);
  if (name == "many") many(world);
  if (name == "hangs") hangs(world);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
