#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/descriptor.hpp"
#include "base/text.hpp"
#include "bootstrap/pmi_channel.hpp"
#include "bootstrap/protocols.hpp"

namespace plumb::core {
namespace {

// Slurm announces values of 1024 characters, but takes a whole request in one read of 1024 bytes.
constexpr int kMaxPmiValue = 640;
constexpr int kMinPmiValue = 16;
// Ends the last piece of a contribution. It also keeps an empty one from being an empty value.
constexpr char kLastPiece = '.';

// Whether this process has started an MPI library, which then uses the launcher's socket too.
bool host_mpi_has_started() {
  using Query = int (*)(int*);
  const auto initialized = reinterpret_cast<Query>(::dlsym(RTLD_DEFAULT, "PMPI_Initialized"));
  int flag = 0;
  return initialized != nullptr && initialized(&flag) == 0 && flag != 0;
}

Status check_no_host_mpi() {
  if (!host_mpi_has_started()) return {};
  return fail(Code::argument,
              "this program's MPI library already owns the connection to the launcher; make a "
              "team from MPI_Allgather instead of starting plumb's own world");
}

Result<ByteString> decode_contribution(std::string_view hex) {
  if (auto bytes = from_hex(hex)) return std::move(*bytes);
  return fail(Code::protocol, "the launcher returned {} for a rank's address", in_quotes(hex));
}

class PmiExchange final : public Exchange {
 public:
  PmiExchange(int socket, int rank, int size) : channel_(socket), rank_(rank), size_(size) {}
  explicit PmiExchange(Descriptor socket) : owned_(std::move(socket)), channel_(owned_.get()) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  // Hydra's listener learns who is calling, and tells the caller its place.
  Status introduce(int id) {
    PLUMB_TRY(channel_.ask(fmt::format("initack pmiid={}", id), "initack"));
    for (int setting = 0; setting < 3; ++setting) {  // The size, the rank and a debug flag.
      PLUMB_LET(line, channel_.expect("set"));
      size_ = line.number("size").value_or(size_);
      rank_ = line.number("rank").value_or(rank_);
    }
    return {};
  }

  Status start() {
    if (rank_ < 0 || rank_ >= size_) {
      return fail(Code::protocol, "the launcher calls this rank {} of {}", rank_, size_);
    }
    PLUMB_LET(greeting, channel_.ask("init pmi_version=1 pmi_subversion=1", "response_to_init"));
    launcher_gathers_ = greeting.number("plumb_gather") == 1;
    if (launcher_gathers_) return {};

    PLUMB_LET(maxes, channel_.ask("get_maxes", "maxes"));
    const int longest = maxes.number("vallen_max").value_or(0);  // Counts a final NUL.
    if (longest <= kMinPmiValue) {
      return fail(Code::protocol, "the launcher takes PMI values of only {} bytes", longest);
    }
    piece_length_ = static_cast<std::size_t>(std::min(longest - 1, kMaxPmiValue));
    PLUMB_LET(store, channel_.ask("get_my_kvsname", "my_kvsname"));
    store_ = store.field("kvsname").value_or("");
    return {};
  }

  Status gather(ConstBytes mine, const Wanted& wanted, const Take& take) override {
    return launcher_gathers_ ? gather_by_launcher(mine, wanted, take)
                             : gather_by_store(mine, wanted, take);
  }

  Status finish() override {
    // The launcher hangs up at the first `finalize`, so it is left to an MPI that started later.
    if (host_mpi_has_started() && !owned_) return {};
    return channel_.ask("finalize", "finalize_ack").status();
  }

  void abort(int status) override {
    // After MPI_Finalize the socket's number may name another file.
    if (host_mpi_has_started() && !owned_) return;
    static_cast<void>(channel_.send(fmt::format("abort exitcode={}", status)));
  }

 private:
  Status gather_by_launcher(ConstBytes mine, const Wanted& wanted, const Take& take) {
    PLUMB_TRY(channel_.send(fmt::format("plumb_gather value={}", to_hex(mine))));
    for (int peer = 0; peer < size_; ++peer) {
      PLUMB_LET(line, peer == 0 ? await_gather() : channel_.expect("plumb_gathered"));
      if (!wanted(peer)) continue;
      PLUMB_LET(bytes, decode_contribution(line.field("value").value_or("?")));
      take(peer, bytes);
    }
    return {};
  }

  // The first line of the answer to a gather, or a failure that names who is missing.
  Result<PmiLine> await_gather() {
    PLUMB_LET(line, channel_.receive(start_up_limit()));
    if (!line) {
      PLUMB_TRY(channel_.send("plumb_who"));
      PLUMB_LET(late, channel_.receive(std::chrono::seconds(1)));
      if (!late) return start_up_timed_out("the launcher");
      line = std::move(late);
    }
    if (line->command() == "plumb_absent") {
      const int more = std::max(line->number("count").value_or(1), 1) - 1;
      const std::string first = fmt::format("rank {}", line->number("first").value_or(0));
      return start_up_timed_out(more == 0 ? first : fmt::format("{} and {} more", first, more));
    }
    PLUMB_TRY(check_answer(*line, "plumb_gathered"));
    return std::move(*line);
  }

  Status gather_by_store(ConstBytes mine, const Wanted& wanted, const Take& take) {
    ++round_;
    const std::string text = to_hex(mine) + kLastPiece;
    for (std::size_t at = 0; at < text.size(); at += piece_length_) {
      PLUMB_TRY(channel_.ask(
          fmt::format("put {} value={}", place(rank_, at), text.substr(at, piece_length_)),
          "put_result"));
    }
    PLUMB_TRY(channel_.send("barrier_in"));
    PLUMB_TRY(channel_.expect("barrier_out", "the other ranks"));
    for (int peer = 0; peer < size_; ++peer) {
      if (!wanted(peer)) continue;
      PLUMB_LET(bytes, peer == rank_ ? ByteString(mine.begin(), mine.end()) : fetch(peer));
      take(peer, bytes);
    }
    return {};
  }

  Result<ByteString> fetch(int peer) {
    std::string text;
    while (!text.ends_with(kLastPiece)) {
      PLUMB_TRY(check_contribution(peer, text.size() / 2));
      const auto line = channel_.ask(fmt::format("get {}", place(peer, text.size())), "get_result");
      if (!line.ok()) return line.status().within(fmt::format("reading rank {}'s address", peer));
      const std::string_view piece = line->field("value").value_or("");
      if (piece.empty()) return fail(Code::protocol, "the launcher lost rank {}'s address", peer);
      text += piece;
    }
    text.pop_back();
    return decode_contribution(text);
  }

  // Where the store has the piece of `rank`'s text that starts at `offset`.
  std::string place(int rank, std::size_t offset) const {
    return fmt::format("kvsname={} key=plumb-{}-{}-{}", store_, round_, rank, offset);
  }

  // A key can be put only once in a job, and a process may connect to Hydra's port again.
  inline static unsigned round_ = 0;

  Descriptor owned_;  // Empty for an inherited socket, which an MPI library may yet use.
  PmiChannel channel_;
  int rank_ = 0;
  int size_ = 0;
  bool launcher_gathers_ = false;
  std::size_t piece_length_ = 0;
  std::string store_;
};

Result<Descriptor> dial_launcher(const addrinfo& target) {
  PLUMB_LET(socket, Descriptor::from(
                        ::socket(target.ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                        "socket"));
  if (::connect(socket.get(), target.ai_addr, target.ai_addrlen) != 0 && errno != EINPROGRESS) {
    return system_failure("connect");
  }
  PLUMB_LET(ready, await_socket(socket.get(), POLLOUT, Clock::now() + start_up_limit()));
  if (!ready) return start_up_timed_out("the launcher");
  int error = 0;
  socklen_t length = sizeof error;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &length) != 0) error = errno;
  if (error != 0) return system_failure("connect", error);
  return std::move(socket);
}

Result<Descriptor> dial_launcher(std::string_view address) {
  const std::size_t colon = address.rfind(':');
  if (colon == std::string_view::npos) return fail(Code::setting, "expected HOST:PORT");
  const std::string host(address.substr(0, colon));
  const std::string port(address.substr(colon + 1));
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  wanted.ai_flags = AI_NUMERICSERV;
  addrinfo* first = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), port.c_str(), &wanted, &first); error != 0) {
    return fail(Code::unreachable, "{}", ::gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(first, ::freeaddrinfo);
  for (const addrinfo* target = first;; target = target->ai_next) {
    auto socket = dial_launcher(*target);
    if (socket.ok() || target->ai_next == nullptr) return socket;
  }
}

}  // namespace

Result<std::unique_ptr<Exchange>> connect_by_pmi_socket(int socket, int rank, int size) {
  PLUMB_TRY(check_no_host_mpi());
  struct stat file {};
  if (::fstat(socket, &file) != 0 || !S_ISSOCK(file.st_mode)) {
    return fail(Code::setting,
                "PMI_FD names descriptor {}, which is not an open socket; a wrapper between the "
                "launcher and this program must pass it on (Python's subprocess: close_fds=False)",
                socket);
  }
  // The programs that this rank starts must not speak in its name.
  ::fcntl(socket, F_SETFD, FD_CLOEXEC);
  auto exchange = std::make_unique<PmiExchange>(socket, rank, size);
  PLUMB_TRY(exchange->start());
  return exchange;
}

Result<std::unique_ptr<Exchange>> connect_by_pmi_port(std::string_view address, int id) {
  PLUMB_TRY(check_no_host_mpi());
  auto socket = dial_launcher(address);
  if (!socket.ok()) {
    return socket.status().within(
        fmt::format("cannot reach the launcher at PMI_PORT {}", in_quotes(address)));
  }
  auto exchange = std::make_unique<PmiExchange>(std::move(*socket));
  PLUMB_TRY(exchange->introduce(id));
  PLUMB_TRY(exchange->start());
  return exchange;
}

}  // namespace plumb::core
