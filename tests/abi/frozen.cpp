// A client of the first release, which uses every name of plumb.hpp. Add to it, but change nothing:
// a line that stops compiling or working would break someone's program.

#include <array>
#include <plumb/plumb.hpp>
#include <tuple>
#include <vector>

namespace {

using Window = plumb::window<int>;

void require(bool condition) {
  if (!condition) throw plumb::error(PLUMB_ERR_ARGUMENT, "wrong result");
}

void use_teams(const plumb::team& world) {
  const auto gather = [&](const void* mine, void* all, std::int64_t bytes) {
    plumb::check(plumb_all_gather(world.handle(), mine, all, bytes));
    return 0;
  };
  const plumb::team team = plumb::team::create(world.rank(), world.size(), gather).split(0, 1);
  int root = team.rank();
  team.broadcast(0, root);
  team.barrier();
  require(team && root == 0 && !team.transports(0).empty() && !plumb::team(plumb_team{}));
  require(team.all_reduce(plumb::value_index<int>{1, team.rank()}, plumb::maxloc).index == 0);
}

void use_operations(const plumb::team& world) {
  const Window window = Window::allocate(world, 8, "same_size=true");
  const int me = world.rank();
  const auto pair = plumb::layout<int>::strided(2, 1, 2);
  const auto nested = plumb::layout<int>::strided(1, pair, 0);
  const auto picked =
      plumb::layout<int>::indexed(std::array<std::int64_t, 1>{0}, std::array<std::int64_t, 1>{2});
  const std::array values{1, 2};
  std::array<int, 2> seen{};
  int before = 0;

  plumb::epoch epoch = window.lock(me, PLUMB_NO_CHECK);
  window.put(me, nested.at(0), picked.over(values, 0));
  window.flush(me);
  window.accumulate(me, 0, values[1], plumb::sum);
  window.compare_and_swap(me, 2, values[0], values[1], before);
  window.get_accumulate(me, 4, values, seen, plumb::replace);
  window.flush_all();
  window.get(me, pair.at(0), seen);
  window.flush_local(me);
  require(seen == std::array{3, 1} && before == 2 && pair.size() == 2 && pair.handle().id != 0);
  window.rput(me, 6, values).wait();
  window.raccumulate(me, 4, values, plumb::prod).wait();
  window.rget_accumulate(me, 4, {}, seen, plumb::no_op).wait();
  plumb::request request = window.rget(me, 0, before);
  window.flush_local_all();
  window.sync();
  require(request.test() && seen == std::array{1, 4} && window.local()[0] == before);
  epoch.end();
}

void use_windows(const plumb::team& world) {
  std::vector<int, plumb::allocator<int, 256>> memory(2);
  Window created = Window::create(world, memory, "");
  created.set_info("no_locks=true");
  created.fence(PLUMB_NO_PRECEDE);
  created.fenced(0).end();
  require(created && created.info("no_locks") == "true" && created.handle().id != 0);
  created.free();

  require(Window::allocate_shared(world, 3, "").segment(0).size() == 3);

  const Window dynamic = Window::create_dynamic(world, "");
  const std::vector<plumb::address<int>> starts = world.all_gather(dynamic.attach(memory));
  require(starts[0] + 1 != starts[0]);
  dynamic.lock_shared(0, 0).end();
  dynamic.lock_all(0).end();
  dynamic.post({}, 0).end();
  dynamic.start({}, 0).end();
  dynamic.detach(memory);
}

[[maybe_unused]] constexpr std::tuple kOtherOperations{plumb::min, plumb::max,  plumb::land,
                                                       plumb::lor, plumb::lxor, plumb::band,
                                                       plumb::bor, plumb::bxor, plumb::minloc};
static_assert(plumb::element_type<int> == PLUMB_INT32);

}  // namespace

int main() try {
  const plumb::job job;
  use_teams(job.world());
  use_operations(job.world());
  use_windows(job.world());
} catch (const plumb::error& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return static_cast<int>(failure.code());
}
