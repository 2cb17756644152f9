#include "memory/descriptor_server.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>
#include <mutex>
#include <random>

#include "base/process.hpp"
#include "base/thread.hpp"

namespace plumb::core {
namespace {

constexpr std::chrono::milliseconds kLongestRequestPause{100};

// Both ends share a kernel, so it travels as it is.
struct DescriptorRequest {
  std::array<std::uint64_t, 2> secret;
  std::int64_t fd;
  std::uint64_t inode;
};

struct SocketName {
  SocketName() = default;
  explicit SocketName(const DescriptorSource& source) {
    const char* end = fmt::format_to(&address.sun_path[1], "plumb-{:016x}", source.name);
    length = offsetof(sockaddr_un, sun_path) + (end - &address.sun_path[0]);
  }
  const sockaddr* get() const {
    return static_cast<const sockaddr*>(static_cast<const void*>(&address));
  }

  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t length = sizeof address;
};

// One datagram, with its sender's credentials and at most one descriptor.
class Datagram {
 public:
  Datagram(void* data, std::size_t bytes) : data_{data, bytes} {}

  // Returns its whole length, or -1. Unless `takes_descriptor`, the kernel discards any.
  ssize_t receive(int socket, int flags, bool takes_descriptor) {
    msghdr header = make_header(CMSG_SPACE(sizeof sender) +
                                (takes_descriptor ? CMSG_LEN(sizeof descriptor) : 0));
    const ssize_t bytes = ::recvmsg(socket, &header, flags | MSG_TRUNC | MSG_CMSG_CLOEXEC);
    if (bytes < 0) return bytes;
    peer_.length = header.msg_namelen;
    lost_descriptor = (header.msg_flags & MSG_CTRUNC) != 0;
    for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr;
         part = CMSG_NXTHDR(&header, part)) {
      if (part->cmsg_type == SCM_CREDENTIALS) std::memcpy(&sender, CMSG_DATA(part), sizeof sender);
      if (part->cmsg_type == SCM_RIGHTS) {
        std::memcpy(&descriptor, CMSG_DATA(part), sizeof descriptor);
      }
    }
    return bytes;
  }

  // To the sender of what was received. If this fails, the request comes again.
  void reply(int socket, std::optional<int> fd) {
    char any = 0;
    data_ = {&any, 1};
    msghdr header = make_header(fd ? CMSG_SPACE(sizeof *fd) : 0);
    if (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr && fd) {
      part->cmsg_len = CMSG_LEN(sizeof *fd);
      part->cmsg_level = SOL_SOCKET;
      part->cmsg_type = SCM_RIGHTS;
      std::memcpy(CMSG_DATA(part), &*fd, sizeof *fd);
    }
    ::sendmsg(socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL);
    data_ = {};
  }

  ucred sender{.pid = 0, .uid = static_cast<uid_t>(-1), .gid = 0};
  int descriptor = -1;
  bool lost_descriptor = false;

 private:
  msghdr make_header(std::size_t control_bytes) {
    msghdr header{};
    header.msg_name = &peer_.address;
    header.msg_namelen = peer_.length;
    header.msg_iov = &data_;
    header.msg_iovlen = 1;
    header.msg_control = control_.data();
    header.msg_controllen = control_bytes;
    return header;
  }

  iovec data_;
  SocketName peer_;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred)) + CMSG_SPACE(sizeof(int))> control_{};
};

// SO_PASSCRED also gives a client's socket a name, to which the server can reply.
Result<Descriptor> open_datagram_socket() {
  PLUMB_LET(socket, Descriptor::from(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket"));
  const int on = 1;
  if (::setsockopt(socket.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0) {
    return system_failure("setsockopt(SO_PASSCRED)");
  }
  return std::move(socket);
}

bool connect_to(const Descriptor& socket, const DescriptorSource& source) {
  const SocketName name(source);
  return ::connect(socket.get(), name.get(), name.length) == 0;
}

// A child that the process has forked may keep its socket open.
bool process_has_ended(pid_t pid) {
  return (::kill(pid, 0) != 0 && errno == ESRCH) || is_zombie(pid);
}

bool has_inode(int fd, std::uint64_t inode) {
  struct stat facts {};
  return ::fstat(fd, &facts) == 0 && facts.st_ino == inode;
}

Result<Descriptor> descriptor_in(const Datagram& reply, const DescriptorSource& source,
                                 const FileKey& key) {
  if (reply.descriptor >= 0) {
    PLUMB_LET(received, Descriptor::from(reply.descriptor, "recvmsg"));
    // The number may have been reused between the server's look at it and its reply.
    if (reply.sender.pid == source.pid && has_inode(received.get(), key.inode)) {
      return std::move(received);
    }
  } else if (reply.lost_descriptor) {
    return system_failure("cannot receive a descriptor", EMFILE);
  }
  return fail(Code::unreachable,
              "process {} did not hand over its shared memory: it has closed it, or is another "
              "user's; run the ranks of a node as one user",
              source.pid);
}

// Without a `limit`, a server that is absent has ended.
Result<Descriptor> ask_server(const DescriptorSource& source, const FileKey& key,
                              std::optional<std::chrono::milliseconds> limit) {
  PLUMB_LET(socket, open_datagram_socket());
  const DescriptorRequest request{source.secret, key.fd, key.inode};
  const auto start = std::chrono::steady_clock::now();
  for (std::chrono::milliseconds pause{1};; pause = std::min(2 * pause, kLongestRequestPause)) {
    const bool sent = connect_to(socket, source) && ::send(socket.get(), &request, sizeof request,
                                                           MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
    const bool absent = !sent && (errno == ECONNREFUSED || errno == EPIPE);
    if (!sent && !absent && errno != EAGAIN && errno != EINTR) {
      return system_failure(fmt::format("cannot ask process {} for its shared memory", source.pid));
    }
    pollfd readable{.fd = socket.get(), .events = POLLIN, .revents = 0};
    ::poll(&readable, 1, static_cast<int>(pause.count()));
    Datagram reply(nullptr, 0);
    if (reply.receive(socket.get(), MSG_DONTWAIT, true) >= 0)
      return descriptor_in(reply, source, key);
    if ((absent && !limit) || process_has_ended(source.pid)) {
      return fail(Code::peer_failed, "process {} has ended", source.pid);
    }
    if (limit && std::chrono::steady_clock::now() - start > *limit) {
      return fail(Code::unreachable,
                  "process {} is in another user namespace, and did not hand over its shared "
                  "memory within PLUMB_TIMEOUT; allow Unix sockets between the ranks",
                  source.pid);
    }
  }
}

struct DescriptorSources {
  // Never destroyed: windows may outlive static objects.
  static DescriptorSources& instance() {
    static auto& sources = *new DescriptorSources;
    return sources;
  }

  std::mutex mutex;
  std::map<std::int32_t, DescriptorSource> by_pid;
};

}  // namespace

DescriptorSource DescriptorSource::random() {
  std::random_device device;
  std::uniform_int_distribution<std::uint64_t> any;
  return {::getpid(), any(device), {any(device), any(device)}};
}

Result<std::unique_ptr<DescriptorServer>> DescriptorServer::start(const DescriptorSource& source) {
  PLUMB_LET(socket, open_datagram_socket());
  const SocketName name(source);
  if (::bind(socket.get(), name.get(), name.length) != 0) return system_failure("bind");
  auto server = std::make_unique<DescriptorServer>(source, std::move(socket));
  PLUMB_LET(thread, start_thread("plumb-files", [self = server.get()] {
              while (!self->stopping_) self->answer_one();
            }));
  server->thread_ = std::move(thread);
  return server;
}

DescriptorServer::~DescriptorServer() {
  stopping_ = true;
  ::shutdown(socket_.get(), SHUT_RDWR);  // Wakes the thread.
  if (thread_.joinable()) thread_.join();
}

void DescriptorServer::answer_one() const {
  DescriptorRequest request{};
  Datagram datagram(&request, sizeof request);
  const ssize_t bytes = datagram.receive(socket_.get(), 0, false);
  // The program may have closed the socket, and this loop must not spin then.
  if (bytes < 0) std::this_thread::sleep_for(kLongestRequestPause);
  const std::uint64_t difference =  // In constant time.
      (request.secret[0] ^ source_.secret[0]) | (request.secret[1] ^ source_.secret[1]);
  if (bytes != sizeof request || difference != 0) return;
  const auto fd = static_cast<int>(request.fd);
  const bool granted = datagram.sender.uid == ::getuid() && has_inode(fd, request.inode);
  datagram.reply(socket_.get(), granted ? std::optional(fd) : std::nullopt);
}

Result<Descriptor> request_descriptor(const DescriptorSource& source, const FileKey& key) {
  return ask_server(source, key, std::nullopt);
}

bool has_ended(const DescriptorSource& source) {
  if (process_has_ended(source.pid)) return true;
  // /proc may hide a zombie of another namespace (hidepid).
  const Result<Descriptor> socket = open_datagram_socket();
  return socket.ok() && !connect_to(*socket, source) && errno == ECONNREFUSED;
}

Status add_descriptor_source(const DescriptorSource& source, const FileKey& key,
                             std::chrono::milliseconds limit) {
  PLUMB_TRY(ask_server(source, key, limit));
  DescriptorSources& sources = DescriptorSources::instance();
  const std::scoped_lock lock(sources.mutex);
  sources.by_pid[source.pid] = source;
  return {};
}

void remove_descriptor_source(std::int32_t pid) {
  DescriptorSources& sources = DescriptorSources::instance();
  const std::scoped_lock lock(sources.mutex);
  sources.by_pid.erase(pid);
}

std::optional<DescriptorSource> descriptor_source_of(std::int32_t pid) {
  DescriptorSources& sources = DescriptorSources::instance();
  const std::scoped_lock lock(sources.mutex);
  const auto found = sources.by_pid.find(pid);
  return found == sources.by_pid.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace plumb::core
