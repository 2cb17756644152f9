// What a process of another user can reach of a running job. Runs under with_many_users.

#include <fcntl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "tests/faults/workload.hpp"

namespace plumb::test {
namespace {

constexpr uid_t kJobsUser = 0;
constexpr uid_t kStranger = 1000;

// How many of the paths, and the cell in this process's memory, a process of `user` can read.
int reachable_by(uid_t user, const std::vector<std::string>& paths, std::int64_t* cell) {
  const pid_t owner = ::getpid();
  if (const pid_t child = ::fork(); child != 0) {
    int status = -1;
    ::waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
  if (::setgid(user) != 0 || ::setuid(user) != 0) std::abort();
  int reached = 0;
  for (const std::string& path : paths) {
    reached += ::open(path.c_str(), O_RDONLY | O_NONBLOCK) >= 0 ? 1 : 0;
  }
  const iovec same_place{cell, sizeof *cell};
  reached += ::process_vm_readv(owner, &same_place, 1, &same_place, 1, 0) > 0 ? 1 : 0;
  ::_exit(reached);
}

TEST(OtherUser, OpensNoMemoryAndFindsNoLocalSocket) {
  run_job({.ranks = 2}, [](Rank& rank) {
    const auto descriptors = [] {
      std::vector<std::filesystem::path> all;
      const std::string folder = "/proc/" + std::to_string(::getpid()) + "/fd";
      for (const auto& entry : std::filesystem::directory_iterator(folder)) all.push_back(entry);
      std::erase_if(all, [](const auto& path) { return !std::filesystem::exists(path); });
      return all;
    };
    const auto inherited = descriptors();
    rank.join();
    Cells cells;
    MUST(cells.make(rank, Flavor::created));
    exercise(rank, cells);
    void* heap = nullptr;
    MUST(plumb_alloc(64, 0, nullptr, &heap));

    std::vector<std::string> paths;
    for (const auto& path : descriptors()) {
      if (std::find(inherited.begin(), inherited.end(), path) != inherited.end()) continue;
      const std::string kind = std::filesystem::read_symlink(path);
      EXPECT_FALSE(kind.starts_with("socket:"));
      if (!kind.starts_with("anon_inode:")) paths.push_back(path);
    }
    ASSERT_GE(paths.size(), 3) << "an inbox, a doorbell and the heap";
    EXPECT_EQ(reachable_by(kJobsUser, paths, cells.own), paths.size() + 1);
    EXPECT_EQ(reachable_by(kStranger, paths, cells.own), 0);
  });
}

}  // namespace
}  // namespace plumb::test
