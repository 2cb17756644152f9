#include "memory/child_pages.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "base/blocked_signals.hpp"
#include "memory/fork_copy.hpp"

namespace plumb::core {
namespace {

struct ChildArea {
  MemoryArea area;
  std::optional<ForkCopy> copy;
};

// Lies at the start of its own mapping, before its areas.
struct ChildList {
  Mapping storage;
  std::span<ChildArea> areas;
  // A pipe, which hangs up when the child has its copies, has died or was never made.
  Descriptor parents_end;
  Descriptor childs_end;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local ChildList* child_list = nullptr;

ChildList* make_child_list(const MemoryAreas& areas) {
  Result<Mapping> storage =
      Mapping::anonymous(sizeof(ChildList) + areas.size() * sizeof(ChildArea), {});
  if (!storage.ok()) return nullptr;
  auto* const list = static_cast<ChildList*>(static_cast<void*>(storage->data()));
  const std::span entries(static_cast<ChildArea*>(static_cast<void*>(list + 1)), areas.size());
  for (std::size_t i = 0; i < areas.size(); ++i) new (&entries[i]) ChildArea{areas[i], {}};
  std::array<int, 2> pipe{-1, -1};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) pipe.fill(-1);
  return new (list)
      ChildList{std::move(*storage), entries, Descriptor(pipe[0]), Descriptor(pipe[1])};
}

void drop_child_list() {
  ChildList* const list = std::exchange(child_list, nullptr);
  const Mapping storage = std::move(list->storage);
  std::destroy(list->areas.begin(), list->areas.end());
  std::destroy_at(list);
}

MemoryAreas pages_at(std::vector<std::uintptr_t> addresses, const MemoryAreas& areas) {
  std::sort(addresses.begin(), addresses.end());
  MemoryAreas pages;
  auto area = areas.begin();
  for (const std::uintptr_t address : addresses) {
    while (area != areas.end() && area->range.end <= address) ++area;
    if (area == areas.end()) break;
    if (address < area->range.first) continue;
    const AddressRange page = AddressRange{address, address + 1}.widened(page_alignment());
    if (!pages.empty() && pages.back().range.first >= area->range.first &&
        pages.back().range.end >= page.first) {
      pages.back().range.end = page.end;
    } else {
      pages.push_back(area->within(page));
    }
  }
  return pages;
}

}  // namespace

void ChildPages::prepare(int fd, MemoryAreas areas, std::vector<std::uintptr_t> ends) {
  if (areas.empty()) return;
  const ForkCopy::Kind kind = ForkCopy::kind_for(fd);
  const std::size_t whole_areas = areas.size();
  if (kind == ForkCopy::Kind::on_write) {
    const MemoryAreas edges = pages_at(ends, areas);
    areas.insert(areas.end(), edges.begin(), edges.end());
  }
  child_list = make_child_list(areas);
  // The copies must agree with the rest of the heap, so nothing is freed after the first.
  areas = MemoryAreas();
  ends = std::vector<std::uintptr_t>();
  if (child_list == nullptr) return;
  for (std::size_t i = 0; i < child_list->areas.size(); ++i) {
    auto& [area, copy] = child_list->areas[i];
    copy.emplace(i < whole_areas ? kind : ForkCopy::Kind::snapshot, fd, area.offset,
                 area.range.bytes());
  }
}

void ChildPages::install() {
  if (child_list == nullptr) return;
  for (auto& [area, copy] : child_list->areas) {
    copy->replace(area.range.memory());
    if (area.protection != (PROT_READ | PROT_WRITE)) {
      ::mprotect(pointer_to(area.range.first), area.range.bytes(), area.protection);
    }
  }
  drop_child_list();
}

void ChildPages::await_child() {
  constexpr int kMostMilliseconds = 1000;  // A debugger may hold the child.
  if (child_list == nullptr) return;
  child_list->childs_end = {};
  const BlockedSignals blocked;
  pollfd hang_up{.fd = child_list->parents_end.get(), .events = POLLIN, .revents = 0};
  if (child_list->parents_end) ::poll(&hang_up, 1, kMostMilliseconds);
  drop_child_list();
}

}  // namespace plumb::core
