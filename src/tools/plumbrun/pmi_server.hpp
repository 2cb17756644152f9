#pragma once

#include <poll.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "bootstrap/pmi_line.hpp"

namespace plumb::run {

// Why a job ends early, and with which exit status.
struct RankFailure {
  int exit_status = 0;
  std::string message;
};

// The launcher's side of PMI-1, with the gather of pmi_line.hpp. Never blocks.
class PmiServer {
 public:
  explicit PmiServer(int size);

  void attach(int rank, core::Descriptor socket);

  // What to poll for, and what to call when that has happened.
  pollfd interest(int rank) const;
  void serve(int rank);

  // The rank's process has ended. It may have aborted the job, and others may be waiting for it.
  void take_last_words(int rank);
  void note_exit(int rank);
  bool left_without_finalizing(int rank) const { return clients_[index(rank)].initialized; }

  // The first abort, protocol error or wait that can never end.
  const std::optional<RankFailure>& failure() const { return failure_; }

 private:
  enum class Meeting : std::uint8_t { none, barrier, gather };

  struct Client {
    core::Descriptor socket;
    core::PmiLineBuffer input;
    // A client has one request open at a time, and the answer to a gather is the same for all.
    std::shared_ptr<const std::string> answer;
    std::size_t answered = 0;
    bool initialized = false;
    bool waiting = false;
    std::string contribution;
  };

  static std::size_t index(int rank) { return static_cast<std::size_t>(rank); }

  static bool receive(Client& client);
  static void flush(Client& client);
  void handle_input(int rank);
  core::Status handle(int rank, const core::PmiLine& request);
  std::string put(const core::PmiLine& request);
  std::string get(const core::PmiLine& request) const;
  core::Status meet(int rank, Meeting meeting);
  std::string name_absent() const;
  void check_meeting_can_end();
  void fail_job(int exit_status, std::string message);

  std::vector<Client> clients_;
  std::map<std::string, std::string, std::less<>> store_;
  Meeting meeting_ = Meeting::none;
  std::size_t waiting_ = 0;
  std::optional<int> first_exited_;
  std::optional<RankFailure> failure_;
};

}  // namespace plumb::run
