// Takes GoogleTest's options, and --thread-multiple.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <string_view>

#include "harness/job.hpp"
#include "harness/leaks.hpp"

namespace mpitest {
namespace {

// An emulator needs more.
unsigned seconds_per_case() {
  const char* given = std::getenv("PLUMB_TEST_SECONDS_PER_CASE");
  return given != nullptr ? std::stoi(given) : 90;
}

// Written before the alarm is set, so that its handler has nothing to format.
std::array<char, 256> hang_report;

void end_hung_rank(int /*signal*/) {
  const bool told = write(STDERR_FILENO, hang_report.data(), strlen(hang_report.data())) > 0;
  _exit(told ? 1 : 2);
}

// Names the rank in each failure, and ends the job where the other ranks would wait for ever.
class Supervisor : public testing::EmptyTestEventListener {
 public:
  explicit Supervisor(int rank) : rank_(rank) {
    struct sigaction action {};
    action.sa_handler = end_hung_rank;
    sigaction(SIGALRM, &action, nullptr);
  }

 private:
  void OnTestStart(const testing::TestInfo& test) override {
    name_ = std::string(test.test_suite_name()) + "." + test.name();
    const std::string report = "rank " + std::to_string(rank_) + " hangs in " + name_ + "\n";
    hang_report.fill('\0');
    report.copy(hang_report.data(), hang_report.size() - 1);
    alarm(seconds_per_case());
  }

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    if (rank_ != 0) std::cout << "rank " << rank_ << " in " << name_ << ": " << result;
    std::cout.flush();
    if (result.fatally_failed()) MPI_Abort(MPI_COMM_WORLD, 1);
  }

  void OnTestEnd(const testing::TestInfo& /*test*/) override { alarm(0); }

  int rank_;
  std::string name_;
};

}  // namespace
}  // namespace mpitest

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const bool threaded = argc == 2 && std::string_view(argv[1]) == "--thread-multiple";
  if (argc > 1 && !threaded) {
    std::cerr << "unknown option " << argv[1] << "\n";
    return 2;
  }
  const int wanted = threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int provided = MPI_THREAD_SINGLE;
  mpitest::excusing_leaks([&] { MPI_Init_thread(nullptr, nullptr, wanted, &provided); });
  if (provided < wanted) MPI_Abort(MPI_COMM_WORLD, 1);

  const mpitest::Job world(MPI_COMM_WORLD);
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  if (world.rank != 0) delete listeners.Release(listeners.default_result_printer());
  listeners.Append(new mpitest::Supervisor(world.rank));

  mpitest::make_communicators();
  const int status = RUN_ALL_TESTS();
  mpitest::free_communicators();
  mpitest::check_leaks();
  world.barrier();
  MPI_Finalize();
  return status;
}
