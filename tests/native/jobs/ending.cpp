// Ends in the way that its argument names. See ending_test.py.

#include <cstdio>
#include <cstring>
#include <plumb/plumb.hpp>
#include <string_view>

namespace {

void print_refusal(plumb_status status) {
  std::puts(status == PLUMB_OK ? "ok" : plumb_last_error());
}

// The other ranks wait for the last, which never comes.
template <class Leave>
void abandon_the_others(Leave leave) {
  const plumb::job job;
  const auto cells = plumb::window<int>::allocate(job.world(), 1);
  const auto epoch = cells.fenced();
  if (job.world().rank() == job.world().size() - 1) leave();
}

void finalize_with_handles_left() {
  print_refusal(plumb_finalize());
  print_refusal(plumb_init(nullptr));
  static plumb_team world;
  static plumb_window window;
  plumb::check(plumb_init(&world));
  plumb::check(plumb_window_allocate(world, 8, 0, nullptr, nullptr, &window));
  plumb::check(plumb_lock_all(window, 0));
  std::atexit([] {
    print_refusal(plumb_finalize());
    print_refusal(plumb_flush_all(window));
    print_refusal(plumb_barrier(world));
    print_refusal(plumb_finalize());
    print_refusal(plumb_init(&world));
  });
}

// With no plumb_init(), the library starts and stops with the first team and the last.
void use_teams_alone() {
  for (int round = 0; round < 3; ++round) {
    const auto team = plumb::team::create(0, 1, [](const void* mine, void* all, std::size_t bytes) {
      std::memcpy(all, mine, bytes);
      return 0;
    });
    const auto cells = plumb::window<int>::allocate(team, 1);
    const auto epoch = cells.lock(0);
    cells.put(0, 0, round);
    cells.flush(0);
    std::printf("%d\n", cells.local()[0]);
  }
}

void destroy_a_window_in_an_epoch() {
  const plumb::job job;
  const auto cells = plumb::window<int>::allocate(job.world(), 1);
  plumb::check(plumb_lock_all(cells.handle(), 0));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view way = argc == 2 ? argv[1] : "";
  if (way == "abort") {
    abandon_the_others([] {
      std::printf("last words");
      plumb_abort(7);
    });
  }
  if (way == "throw") abandon_the_others([] { throw std::runtime_error("thrown"); });
  if (way == "finalize") finalize_with_handles_left();
  if (way == "teams") use_teams_alone();
  if (way == "destructor") destroy_a_window_in_an_epoch();
  return 0;
} catch (const std::exception& failure) {
  std::puts(failure.what());
  return 3;
}
