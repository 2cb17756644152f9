// The job behind bench/scale.py: `scale_job NODES WINDOWS LOCK_EPOCHS`, under plumbrun. With more
// than one node, the real ranks are one node of a simulated job.

#include <cstdlib>

#include "meter.hpp"
#include "mirror.hpp"
#include "window/window.hpp"

namespace plumb::bench {
namespace {

using namespace core;

constexpr std::uint64_t kCells = 3;  // One for each neighbour, and a counter.
constexpr int kCounter = 2;

Status transfer(Window& window, Verb verb, int rank, int cell, std::int64_t& value) {
  const Shape one{&Layout::of(Element::int64), 1};
  Operation operation{.verb = verb, .rank = rank, .displacement = cell, .target = one};
  if (verb == Verb::put) {
    operation.source = &value;
    operation.source_shape = one;
  } else {
    operation.result = &value;
    operation.result_shape = one;
  }
  return window.issue(operation);
}

Status check_cell(const Window& window, int cell, std::int64_t expected) {
  const auto found = load_cell<std::int64_t>(window.own_segment().base + cell * sizeof expected);
  if (found == expected) return {};
  return fail(Code::protocol, "cell {} holds {}, not {}", cell, found, expected);
}

class Job {
 public:
  Job(Exchange& launcher, int nodes)
      : meter_(launcher), exchange_(launcher, nodes), step_(nodes > 1 ? launcher.size() : 1) {
    Engine& engine = runtime_.engine();
    const EngineLock lock = engine.lock();
    if (nodes > 1) engine.install(TransportId::tcp, mirror_transport(engine.id(), nodes));
  }

  Status run(int windows, int lock_epochs) {
    PLUMB_TRY(meter_.measure("start", [this] { return start(); }));
    PLUMB_TRY(meter_.report("launcher", "rounds", static_cast<std::int64_t>(exchange_.steps())));
    PLUMB_TRY(
        meter_.report("launcher", "bytes", static_cast<std::int64_t>(exchange_.bytes_read())));
    PLUMB_TRY(meter_.measure("window", [this] { return make_and_free_window(); }));

    PLUMB_LET(window, make_window());
    PLUMB_TRY(meter_.measure("fence", [&] { return window->fence({}); }));
    PLUMB_TRY(meter_.measure("halo", [&] { return exchange_halo(*window); }));
    PLUMB_TRY(window->fence({.no_succeed = true}));
    if (lock_epochs > 0) {
      PLUMB_TRY(meter_.measure("lock", [&] { return count_under_lock(*window, lock_epochs); }));
      PLUMB_TRY(window->sync());
      if (team_->rank() == 0) {
        PLUMB_TRY(check_cell(*window, kCounter, std::int64_t{lock_epochs} * (team_->size() - 1)));
      }
    }
    return keep_windows(windows);
  }

 private:
  // As plumb_init does.
  Status start() {
    PLUMB_LET(team, runtime_.join(exchange_));
    team_ = std::move(team);
    return team_->barrier();
  }

  Result<std::unique_ptr<Window>> make_window() {
    return Window::create(
        runtime_, team_,
        {.bytes = kCells * sizeof(std::int64_t), .displacement_unit = sizeof(std::int64_t)});
  }

  Status make_and_free_window() {
    PLUMB_LET(window, make_window());
    return window->close();
  }

  Status make_and_use(std::span<std::unique_ptr<Window>> windows) {
    for (std::unique_ptr<Window>& kept : windows) {
      PLUMB_LET(window, make_window());
      kept = std::move(window);
      PLUMB_TRY(kept->fence({}));
      PLUMB_TRY(exchange_halo(*kept));
    }
    return {};
  }

  // After a fence. Each rank tells both neighbours its place on its node, or its rank.
  Status exchange_halo(Window& window) {
    const int ranks = team_->size();
    const int left = (team_->rank() + ranks - step_) % ranks;
    const int right = (team_->rank() + step_) % ranks;
    const auto name_of = [this](int rank) { return 1 + (step_ > 1 ? rank % step_ : rank); };
    std::int64_t name = name_of(team_->rank());
    PLUMB_TRY(transfer(window, Verb::put, right, 0, name));
    PLUMB_TRY(transfer(window, Verb::put, left, 1, name));
    PLUMB_TRY(window.fence({}));
    PLUMB_TRY(check_cell(window, 0, name_of(left)));
    return check_cell(window, 1, name_of(right));
  }

  Status count_under_lock(Window& window, int epochs) {
    for (int epoch = 0; epoch < epochs && team_->rank() != 0; ++epoch) {
      std::int64_t count = 0;
      PLUMB_TRY(window.lock(LockKind::exclusive, 0, {}));
      PLUMB_TRY(transfer(window, Verb::get, 0, kCounter, count));
      PLUMB_TRY(window.flush(0));
      PLUMB_TRY(transfer(window, Verb::put, 0, kCounter, ++count));
      PLUMB_TRY(window.unlock(0));
    }
    return {};
  }

  Status keep_windows(int count) {
    std::vector<std::unique_ptr<Window>> windows(count);
    PLUMB_TRY(meter_.measure("kept", [&] { return make_and_use(windows); }));
    PLUMB_TRY(meter_.report("kept", "memory", proportional_set_size()));
    return team_->barrier();
  }

  Meter meter_;
  MirrorExchange exchange_;
  int step_;  // From a rank to its neighbour in the halo exchange.
  Runtime runtime_;
  std::shared_ptr<Team> team_;
};

Status run_job(int nodes, int windows, int lock_epochs) {
  PLUMB_LET(launcher, connect_to_launcher());
  PLUMB_TRY(Job(*launcher, nodes).run(windows, lock_epochs));
  return launcher->finish();
}

}  // namespace
}  // namespace plumb::bench

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: scale_job NODES WINDOWS LOCK_EPOCHS");
  const plumb::core::Status status =
      plumb::bench::run_job(std::stoi(argv[1]), std::stoi(argv[2]), std::stoi(argv[3]));
  if (!status.ok()) throw std::runtime_error(std::string(status.message()));
  return EXIT_SUCCESS;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "scale_job: %s\n", failure.what());
  return EXIT_FAILURE;
}
