#include "memory/move_hazards.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <memory>
#include <string>

#include "memory/segment.hpp"

namespace plumb::core {
namespace {

// RDMA cards of all makes, and GPUs, whose drivers pin host memory too.
constexpr std::array<std::string_view, 7> kPinningDevices{
    "/dev/infiniband/", "/dev/cxi",    "/dev/hfi1", "/dev/ipath",
    "/dev/kgni",        "/dev/nvidia", "/dev/kfd"};

// How far glibc's control block of a thread reaches past the head of its robust list.
constexpr std::uint64_t kControlBlockTail = 1568;
// The least that glibc uses, which is with hugetlb pages.
constexpr Alignment kArenaAlignment = Alignment::exactly<8 * kMiB>();
// More than the frames of a move take.
constexpr std::uint64_t kMoversStackBytes = 16 * kKiB;

// Whether `holds(folder, name)` for any entry. True also if the folder cannot be read.
template <class Predicate>
bool any_entry(const char* path, Predicate holds) {
  const auto close = [](DIR* opened) { ::closedir(opened); };
  const std::unique_ptr<DIR, decltype(close)> folder(::opendir(path), close);
  if (folder == nullptr) return true;
  while (const dirent* entry = ::readdir(folder.get())) {
    if (entry->d_name[0] != '.' && holds(::dirfd(folder.get()), entry->d_name)) return true;
  }
  return false;
}

// The only address in another thread's control block that the kernel tells. 0 if it has none.
std::uintptr_t robust_list_of(pid_t thread) {
  void* head = nullptr;
  std::size_t bytes = 0;
  ::syscall(SYS_get_robust_list, thread, &head, &bytes);
  return address_of(head);
}

std::uint64_t pinned_kibibytes() {
  std::ifstream status("/proc/self/status");
  std::uint64_t pinned = 0;
  for (std::string word; status >> word;) {
    if (word == "VmPin:" && status >> pinned) break;
  }
  return pinned;
}

}  // namespace

bool holds_thread_state(AddressRange pages, const MemoryArea& area) {
  // A coroutine's stack may lie anywhere.
  const std::uintptr_t frame = address_of(__builtin_frame_address(0));
  const AddressRange frames{frame - kMoversStackBytes, frame + kMoversStackBytes};
  if (area.kind == MemoryArea::Kind::stack ||
      (area.range.overlaps({frame, frame + 1}) && pages.overlaps(frames))) {
    return true;
  }
  const std::uintptr_t own_head = robust_list_of(0);
  const std::uintptr_t head_to_errno = own_head != 0 ? address_of(&errno) - own_head : 0;
  return any_entry("/proc/self/task", [&](int /*folder*/, std::string_view name) {
    pid_t thread = 0;
    std::from_chars(name.begin(), name.end(), thread);
    const std::uintptr_t head = robust_list_of(thread);
    if (head == 0) return false;
    AddressRange state{std::min(head, head + head_to_errno),
                       std::max(head + kControlBlockTail, head + head_to_errno + sizeof errno)};
    // Any thread but the first has its control block at the top of its stack.
    if (thread != ::getpid() && area.range.overlaps(state)) state.first = area.range.first;
    return pages.overlaps(state);
  });
}

// An arena's first heap is aligned to its greatest size, and begins with a pointer to the state
// that follows. The word may also be some other object's, which only the kernel may read.
bool starts_with_malloc_arena(AddressRange pages) {
  if (!kArenaAlignment.divides(pages.first)) return false;
  const Descriptor memory(::open("/proc/self/mem", O_RDONLY | O_CLOEXEC));
  std::uintptr_t word = 0;
  return ::pread(memory.get(), &word, sizeof word, static_cast<off_t>(pages.first)) < 0 ||
         word - pages.first < page_alignment().bytes();
}

bool may_have_pinned_pages() {
  const auto is_pinning_device = [](int folder, const char* name) {
    std::array<char, 32> start{};
    if (::readlinkat(folder, name, start.data(), start.size() - 1) < 0) return false;
    return std::any_of(kPinningDevices.begin(), kPinningDevices.end(), [&](auto device) {
      return std::string_view(start.data()).starts_with(device);
    });
  };
  return any_entry("/proc/self/fd", is_pinning_device) || pinned_kibibytes() != 0;
}

}  // namespace plumb::core
