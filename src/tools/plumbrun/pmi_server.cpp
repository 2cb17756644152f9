#include "tools/plumbrun/pmi_server.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "tools/plumbrun/options.hpp"

namespace plumb::run {
namespace {

using core::Code;

// As in Hydra and Slurm, each counts a final NUL.
constexpr std::size_t kMaxKey = 64;
constexpr std::size_t kMaxValue = 1024;
constexpr std::size_t kMaxKeysPerRank = 4096;

}  // namespace

PmiServer::PmiServer(int size) : clients_(index(size)) {
  // Tells MPICH that all ranks share a node.
  store_.emplace("PMI_process_mapping", fmt::format("(vector,(0,1,{}))", size));
}

void PmiServer::attach(int rank, core::Descriptor socket) {
  clients_[index(rank)].socket = std::move(socket);
}

pollfd PmiServer::interest(int rank) const {
  const Client& client = clients_[index(rank)];
  // Nothing more is read from a client that has not taken its answer, which bounds the memory.
  return {client.socket.get(), static_cast<short>(client.answer ? POLLOUT : POLLIN), 0};
}

void PmiServer::serve(int rank) {
  Client& client = clients_[index(rank)];
  if (client.answer) {
    flush(client);
  } else {
    receive(client);
  }
  handle_input(rank);
}

void PmiServer::take_last_words(int rank) {
  Client& client = clients_[index(rank)];
  // A child of the rank may still hold the socket. From here on it can add nothing.
  if (client.socket) ::shutdown(client.socket.get(), SHUT_RDWR);
  do {
    flush(client);
    handle_input(rank);
  } while (receive(client));
}

void PmiServer::note_exit(int rank) {
  if (!first_exited_) first_exited_ = rank;
  check_meeting_can_end();
}

bool PmiServer::receive(Client& client) {
  if (!client.socket) return false;
  std::array<char, 16 * core::kKiB> chunk;
  const ssize_t got = ::recv(client.socket.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (got > 0) {
    client.input.append({chunk.data(), static_cast<std::size_t>(got)});
  } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
    client.socket = {};
  }
  return got > 0;
}

void PmiServer::flush(Client& client) {
  if (!client.answer) return;
  const std::string_view rest = std::string_view(*client.answer).substr(client.answered);
  const ssize_t sent =
      ::send(client.socket.get(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0 && (errno == EAGAIN || errno == EINTR)) return;
  // An answer that cannot be sent is dropped: the rank's exit tells what happened.
  client.answered += sent < 0 ? rest.size() : static_cast<std::size_t>(sent);
  if (client.answered < client.answer->size()) return;
  client.answer = nullptr;
  client.answered = 0;
}

void PmiServer::handle_input(int rank) {
  Client& client = clients_[index(rank)];
  while (!client.answer) {
    const auto request = client.input.next();
    if (request.ok() && !*request) return;
    const core::Status handled = request.ok() ? handle(rank, **request) : request.status();
    if (!handled.ok()) {
      fail_job(kFailed, fmt::format("rank {} broke the PMI protocol: {}", rank, handled.message()));
      client.socket = {};
      client.input = {};
      return;
    }
    flush(client);
  }
}

core::Status PmiServer::handle(int rank, const core::PmiLine& request) {
  Client& client = clients_[index(rank)];
  const std::string_view command = request.command();
  const auto answer = [&client](std::string_view text) {
    client.answer = std::make_shared<const std::string>(fmt::format("cmd={}\n", text));
    return core::Status();
  };

  if (command == "abort") {
    const int code = request.number("exitcode").value_or(kFailed);
    // An exit status has eight bits, and a failure must not turn into success.
    fail_job(code != 0 && code % 256 == 0 ? kFailed : code & 255,
             fmt::format("rank {} aborted the job with status {}", rank, code));
    return {};
  }
  if (command == "plumb_who") return client.waiting ? answer(name_absent()) : core::Status();
  if (client.waiting) {
    return core::fail(Code::protocol, "it sent {} while it waits for the others",
                      core::in_quotes(command));
  }
  if (command == "init") {
    // Version 1.1 whatever is asked: from 1.2 on, MPICH sends barriers of groups.
    client.initialized = request.number("pmi_version") == 1;
    return answer(
        fmt::format("response_to_init pmi_version=1 pmi_subversion=1 rc={} plumb_gather=1",
                    client.initialized ? 0 : -1));
  }
  if (command == "finalize") {
    client.initialized = false;
    return answer("finalize_ack");
  }
  if (command == "get_maxes") {
    return answer(
        fmt::format("maxes kvsname_max=256 keylen_max={} vallen_max={}", kMaxKey, kMaxValue));
  }
  if (command == "get_my_kvsname") {
    return answer(fmt::format("my_kvsname kvsname=plumbrun_{}", ::getpid()));
  }
  if (command == "get_appnum") return answer("appnum appnum=0");
  if (command == "get_universe_size") {
    return answer(fmt::format("universe_size size={}", clients_.size()));
  }
  if (command == "put") return answer(put(request));
  if (command == "get") return answer(get(request));
  if (command == "barrier_in") return meet(rank, Meeting::barrier);
  if (command == "plumb_gather") {
    client.contribution = request.field("value").value_or("");
    return meet(rank, Meeting::gather);
  }
  return core::fail(Code::protocol, "plumbrun does not serve {}; start this program with mpiexec",
                    core::in_quotes(command));
}

std::string PmiServer::put(const core::PmiLine& request) {
  const auto key = request.field("key");
  const auto value = request.field("value");
  if (!key || !value || key->size() >= kMaxKey || value->size() >= kMaxValue) {
    return "put_result rc=-1 msg=key_or_value_missing_or_too_long";
  }
  if (store_.size() > kMaxKeysPerRank * clients_.size()) return "put_result rc=-1 msg=store_full";
  store_.insert_or_assign(std::string(*key), *value);
  return "put_result rc=0";
}

std::string PmiServer::get(const core::PmiLine& request) const {
  const auto found = store_.find(request.field("key").value_or(""));
  if (found == store_.end()) return "get_result rc=-1 msg=key_not_found";
  return fmt::format("get_result rc=0 value={}", found->second);
}

core::Status PmiServer::meet(int rank, Meeting meeting) {
  if (meeting_ != Meeting::none && meeting_ != meeting) {
    return core::fail(Code::protocol, "some ranks start plumb while others start an MPI library");
  }
  meeting_ = meeting;
  clients_[index(rank)].waiting = true;
  if (++waiting_ < clients_.size()) {
    check_meeting_can_end();
    return {};
  }

  auto answer = std::make_shared<std::string>();
  if (meeting == Meeting::barrier) *answer = "cmd=barrier_out\n";
  for (Client& client : clients_) {
    if (meeting == Meeting::gather) {
      *answer += fmt::format("cmd=plumb_gathered value={}\n", client.contribution);
    }
    client.waiting = false;
    client.answer = answer;
    client.answered = 0;
  }
  meeting_ = Meeting::none;
  waiting_ = 0;
  return {};
}

std::string PmiServer::name_absent() const {
  const auto absent = std::find_if(clients_.begin(), clients_.end(),
                                   [](const Client& client) { return !client.waiting; });
  return fmt::format("plumb_absent first={} count={}", absent - clients_.begin(),
                     clients_.size() - waiting_);
}

void PmiServer::check_meeting_can_end() {
  if (waiting_ == 0 || !first_exited_) return;
  fail_job(kFailed, fmt::format("rank {} has exited, and other ranks wait for it to start up",
                                *first_exited_));
}

void PmiServer::fail_job(int exit_status, std::string message) {
  if (!failure_) failure_ = RankFailure{exit_status, std::move(message)};
}

}  // namespace plumb::run
