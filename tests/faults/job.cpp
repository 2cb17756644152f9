#include "tests/faults/job.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>

namespace plumb::test {

constexpr std::size_t kMostRanks = 16;

struct Board {
  struct Seat {
    std::atomic<unsigned> round;
    std::atomic<bool> done;
    std::atomic<bool> ended;
    std::atomic<bool> stopped;  // By Rank::stop().
    std::atomic<pid_t> pid;
    std::atomic<pid_t> drowsy;  // Its process, from announce_sleep() to await_sleep_of().
    // By the round's parity: no rank is more than one round ahead of another.
    std::array<std::array<char, 4096>, 2> contributions;
  };
  std::array<Seat, kMostRanks> seats;
  std::atomic<std::int64_t> reported;
};

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kHang{30};

void nap() { std::this_thread::sleep_for(std::chrono::microseconds(200)); }

[[noreturn]] void run_rank(const JobPlan& plan, Rank rank, const std::function<void(Rank&)>& body) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::setenv("PLUMB_TRANSPORTS", plan.transports.c_str(), 1);
  ::setenv("PLUMB_TIMEOUT", plan.timeout.c_str(), 1);
  const testing::TestResult& result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  const int inherited_failures = result.total_part_count();
  {
    SCOPED_TRACE("rank " + std::to_string(rank.me));
    body(rank);
  }
  std::fflush(nullptr);
  if (result.total_part_count() > inherited_failures) ::_exit(1);
  if (plan.lingers) rank.linger();
  ::_exit(0);
}

// Returns each rank's wait status.
std::vector<int> supervise(const JobPlan& plan, Board& board, const std::vector<pid_t>& pids) {
  std::vector<int> statuses(pids.size());
  const Clock::time_point deadline = Clock::now() + kHang;
  for (std::size_t left = pids.size(); left > 0; nap()) {
    for (std::size_t rank = 0; rank < pids.size(); ++rank) {
      if (board.seats[rank].ended) continue;
      const bool hangs = Clock::now() > deadline;
      EXPECT_FALSE(hangs) << "rank " << rank << " hangs";
      if (hangs) ::kill(pids[rank], SIGKILL);
      if (::waitpid(pids[rank], &statuses[rank], hangs ? 0 : WNOHANG | WUNTRACED) <= 0) continue;
      if (WIFSTOPPED(statuses[rank]) && plan.stop_lasts.count() == 0) {
        board.seats[rank].stopped = true;
      } else if (WIFSTOPPED(statuses[rank])) {
        std::this_thread::sleep_for(plan.stop_lasts);
        ::kill(pids[rank], SIGCONT);
      } else {
        board.seats[rank].ended = true;
        --left;
      }
    }
  }
  return statuses;
}

std::string contents_of(int fd) {
  std::string text(static_cast<std::size_t>(::lseek(fd, 0, SEEK_END)), '\0');
  EXPECT_EQ(::pread(fd, text.data(), text.size(), 0), std::ssize(text));
  return text;
}

// UCX over TCP aborts a process whose peer dies at a bad moment: while it owes that peer the answer
// to a copy, or while the two connect. plumb cannot prevent it; docs/fabrics.md states the limit.
bool ucx_has_aborted(const std::string& errors) {
  return errors.find("Fatal: unexpected error: Endpoint timeout") != std::string::npos ||
         errors.find("UCT_TCP_EP_FLAG_CTX_TYPE_TX)' failed") != std::string::npos;
}

}  // namespace

bool Rank::all_gather(const void* mine, void* all, std::size_t bytes) {
  Board::Seat& own = board_.seats[me];
  const unsigned parity = ++round_ % 2;
  if (bytes > own.contributions[parity].size()) return false;
  if (bytes > 0) std::memcpy(own.contributions[parity].data(), mine, bytes);
  own.round = round_;
  for (int rank = 0; rank < ranks; ++rank) {
    const Board::Seat& seat = board_.seats[rank];
    while (!seat.ended && seat.round < round_) nap();
    if (seat.round < round_) return false;
    if (bytes == 0) continue;
    std::memcpy(static_cast<char*>(all) + rank * bytes, seat.contributions[parity].data(), bytes);
  }
  if (after_each_gather) after_each_gather();
  return true;
}

plumb_status Rank::try_join() {
  const auto relay = [](const void* mine, void* all, std::int64_t bytes, void* self) {
    return static_cast<Rank*>(self)->all_gather(mine, all, static_cast<std::size_t>(bytes)) ? 0 : 1;
  };
  return plumb_team_create(me, ranks, relay, this, &team);
}

void Rank::join() { MUST(try_join()); }

std::vector<std::int64_t> Rank::gather(std::int64_t mine) {
  std::vector<std::int64_t> all(ranks);
  EXPECT_TRUE(all_gather(&mine, all.data(), sizeof mine)) << "a rank has ended";
  return all;
}

void Rank::await_end_of(int rank) const {
  while (!board_.seats[rank].ended) nap();
}

void Rank::announce_sleep() const { board_.seats[me].drowsy = ::getpid(); }

void Rank::await_sleep_of(int rank) const {
  Board::Seat& seat = board_.seats[rank];
  while (!seat.ended && seat.drowsy == 0) nap();
  const std::string path = "/proc/" + std::to_string(seat.drowsy.exchange(0)) + "/stat";
  for (std::string line; !seat.ended && line.find(") S ") == std::string::npos; nap()) {
    std::getline(std::ifstream(path), line);
  }
}

void Rank::report(std::int64_t figure) const { board_.reported = figure; }

void Rank::linger() const {
  board_.seats[me].done = true;
  for (int rank = 0; rank < ranks; ++rank) {
    while (!board_.seats[rank].done && !board_.seats[rank].ended) nap();
  }
}

void Rank::die() {
  ::raise(SIGKILL);
  std::abort();
}

void Rank::stop(int rank) const {
  const Board::Seat& seat = board_.seats[rank];
  ::kill(seat.pid, SIGSTOP);
  while (!seat.stopped && !seat.ended) nap();
}

void Rank::resume(int rank) const {
  board_.seats[rank].stopped = false;
  ::kill(board_.seats[rank].pid, SIGCONT);
}

void Rank::kill(int rank) const {
  ::kill(board_.seats[rank].pid, SIGKILL);
  await_end_of(rank);
}

std::string Rank::transports_to(int rank) const {
  std::array<char, 64> text{};
  EXPECT_EQ(plumb_team_transports(team, rank, text.data(), text.size()), PLUMB_OK);
  return text.data();
}

JobResult run_job(const JobPlan& plan, const std::function<void(Rank&)>& body) {
  void* const memory =
      ::mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const int errors = ::memfd_create("errors", MFD_CLOEXEC);
  if (memory == MAP_FAILED || errors < 0) std::abort();
  ::fcntl(errors, F_SETFL, O_APPEND);
  Board& board = *new (memory) Board{};

  std::fflush(nullptr);
  std::vector<pid_t> pids;
  for (int rank = 0; rank < plan.ranks; ++rank) {
    pids.push_back(::fork());
    if (pids.back() < 0) std::abort();
    if (pids.back() > 0) continue;
    board.seats[rank].pid = ::getpid();
    ::dup2(errors, STDERR_FILENO);
    run_rank(plan, {board, rank, plan.ranks}, body);
  }
  const std::vector<int> statuses = supervise(plan, board, pids);
  JobResult result{contents_of(errors), board.reported};
  ::close(errors);
  ::munmap(memory, sizeof(Board));

  const auto killed = [](int status) { return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL; };
  EXPECT_EQ(std::count_if(statuses.begin(), statuses.end(), killed), plan.deaths) << result.errors;
  if (plan.deaths > 0 && ucx_has_aborted(result.errors)) return result;
  EXPECT_EQ(std::count(statuses.begin(), statuses.end(), 0), plan.ranks - plan.deaths)
      << result.errors;
  return result;
}

std::string set_name(const testing::TestParamInfo<const char*>& info) {
  std::string name = info.param;
  std::replace(name.begin(), name.end(), ',', '_');
  return name.empty() ? "default" : name;
}

}  // namespace plumb::test
