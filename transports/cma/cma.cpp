#include "transports/cma/cma.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "memory/own_memory.hpp"
#include "transports/cma/yama.hpp"
#include "wire/codec.hpp"

namespace plumb::core {
namespace {

// The vectors of one system call live on the stack, which may be a small one of the user's.
constexpr std::size_t kCmaVectors = 256;
static_assert(kCmaVectors <= IOV_MAX);

struct CmaEntry {
  pid_t pid;
  std::uint64_t cookie_address;  // Where the process keeps its ProcessId.
};

Result<CmaEntry> decode_cma_entry(ConstBytes bytes) {
  WireReader reader(bytes);
  const CmaEntry entry{reader.get<std::int32_t>(), reader.get<std::uint64_t>()};
  if (!reader.finished()) return fail(Code::protocol, "the peer's cma address is malformed");
  return entry;
}

Status cma_failure(pid_t pid, int error) {
  const auto explained = [&](Code code, std::string_view remedy) {
    return fail(code, "cross-memory attach to process {} failed ({}); {}", pid,
                std::generic_category().message(error), remedy);
  };
  switch (error) {
    case ESRCH:
      return explained(Code::peer_failed, "it has ended, or is in another pid namespace");
    case EFAULT:
      return explained(Code::buffer,
                       "the buffer or the window's memory is not mapped, or is read-only");
    case EPERM:
    case ENOSYS:
      return explained(Code::unreachable,
                       "allow ptrace between the ranks (kernel.yama.ptrace_scope, or the "
                       "container's seccomp profile), or leave cma out of PLUMB_TRANSPORTS");
    default:
      return system_failure("cross-memory attach", error);
  }
}

// The kernel may stop anywhere, also inside a vector; the next call resumes there.
Status copy_across(pid_t pid, Direction direction, std::span<const CopyPiece> pieces) {
  const auto call = direction == Direction::put ? ::process_vm_writev : ::process_vm_readv;
  std::array<iovec, kCmaVectors> local;
  std::array<iovec, kCmaVectors> remote;
  std::uint64_t done = 0;  // Of the first piece.
  std::uint64_t moves = 0;
  while (!pieces.empty()) {
    // The kernel pins pages once per remote vector, so neighbours are joined.
    const std::size_t locals = std::min(pieces.size(), kCmaVectors);
    std::size_t remotes = 0;
    std::uint64_t remote_end = 0;
    for (std::size_t i = 0; i < locals; ++i) {
      const std::uint64_t skip = i == 0 ? done : 0;
      const CopyPiece& piece = pieces[i];
      local[i] = {piece.local + skip, piece.bytes - skip};
      if (i == 0 || piece.remote != remote_end) {
        remote[remotes++] = {pointer_to(piece.remote + skip), 0};
      }
      remote[remotes - 1].iov_len += piece.bytes - skip;
      remote_end = piece.remote + piece.bytes;
    }
    const ssize_t moved = call(pid, local.data(), locals, remote.data(), remotes, 0);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) {
      const int error = moved == 0 ? EFAULT : errno;
      // Another thread may have been moving a page of the local buffer.
      const std::uint64_t earlier = std::exchange(moves, finished_moves());
      if (error == EFAULT && moves != earlier) continue;
      return cma_failure(pid, error);
    }
    done += static_cast<std::uint64_t>(moved);
    while (!pieces.empty() && done >= pieces.front().bytes) {
      done -= pieces.front().bytes;
      pieces = pieces.subspan(1);
    }
  }
  return {};
}

// Memcheck does not see another process write, and would report those bytes as uninitialised.
bool under_memcheck() {
  const char* preloaded = std::getenv("LD_PRELOAD");
  return preloaded != nullptr && std::strstr(preloaded, "vgpreload_memcheck") != nullptr;
}

class CmaMemory final : public RemoteMemory {
 public:
  explicit CmaMemory(pid_t pid) : pid_(pid) {}

  Result<std::size_t> start(Direction direction, std::span<const CopyPiece> pieces) override {
    PLUMB_TRY(copy_across(pid_, direction, pieces));
    return pieces.size();
  }
  Result<bool> settle() override { return true; }

 private:
  pid_t pid_;
};

class CmaTransport final : public Transport {
 public:
  explicit CmaTransport(ProcessId self) : cookie_(self) {}

  Abilities abilities() const override { return {.copy = true, .copies_at_once = true}; }

  Result<ByteString> address(Scope /*scope*/) override {
    return WireWriter()
        .put<std::int32_t>(::getpid())
        .put<std::uint64_t>(address_of(&cookie_))
        .take();
  }

  // Only reads, because the pid may name a stranger in this pid namespace.
  Status probe(const Contact& peer) override {
    if (!peer.same_node) return fail(Code::unreachable, "the peer is on another node");
    PLUMB_LET(entry, decode_cma_entry(peer.entry));
    ProcessId found{};
    const CopyPiece piece{std::as_writable_bytes(std::span(&found, 1)).data(), entry.cookie_address,
                          sizeof found};
    const Status read = copy_across(entry.pid, Direction::get, {&piece, 1});
    if (read.ok() && found == peer.process) return {};
    if (!read.ok() && read.code() != Code::buffer) return read;
    return fail(Code::unreachable,
                "process {} is not the peer; run the ranks of a node in one pid namespace",
                entry.pid);
  }

  Result<std::unique_ptr<RemoteMemory>> open_remote(const Contact& peer,
                                                    ConstBytes /*key*/) override {
    PLUMB_LET(entry, decode_cma_entry(peer.entry));
    return std::make_unique<CmaMemory>(entry.pid);
  }

 private:
  const ProcessId cookie_;
};

}  // namespace

Result<std::unique_ptr<Transport>> open_cma(const TransportContext& context) {
  if (under_memcheck()) {
    return fail(Code::unreachable, "valgrind would take the bytes that it copies for unwritten");
  }
  admit_siblings();
  return std::make_unique<CmaTransport>(context.self);
}

}  // namespace plumb::core
