#include "memory/heap.hpp"

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "memory/fork_copy.hpp"

namespace plumb::core {
namespace {

// A process may have about 65,000 mappings, so small allocations share theirs.
constexpr std::uint64_t kSlabBytes = 2 * kMiB;
constexpr std::uint64_t kLargestSlabSlot = 256 * kKiB;

// Empty chunks that are kept, so that a loop of allocating and freeing makes no system call.
constexpr std::size_t kMostIdleChunks = 8;
constexpr std::uint64_t kMostIdleBytes = 2 * kMiB;

// A mapping cut into equal slots: many for a slab, one for a large allocation. The books are kept
// outside it, beyond the reach of peers and of the program's overruns.
struct Chunk {
  Mapping mapping;
  std::optional<std::uint64_t> file_offset;  // Empty if peers cannot map it.
  std::uint64_t slot_bytes = 0;
  std::vector<bool> live;  // For each slot that was ever handed out.
  std::vector<std::uint32_t> freed;
  bool lent = false;                  // Observers must hear of its end.
  bool inherited = false;             // Through fork, which may have left its pages the parent's.
  std::optional<ForkCopy> for_child;  // During a fork.

  std::uintptr_t address() const { return address_of(mapping.data()); }
  std::uint64_t touched_bytes() const { return live.size() * slot_bytes; }
  bool empty() const { return freed.size() == live.size(); }
  bool full() const { return freed.empty() && touched_bytes() == mapping.size(); }
};

class Heap {
 public:
  // Never destroyed: programs free memory from their exit handlers.
  static Heap& instance() {
    static Heap* const heap = [] {
      auto* made = new Heap;
      ::pthread_atfork([] { instance().prepare_fork(); }, [] { instance().leave_child(); },
                       [] { instance().leave_parent(); });
      return made;
    }();
    return *heap;
  }

  Result<void*> allocate(std::uint64_t bytes, Alignment alignment) {
    // Slots of a slab are powers of two, and aligned to their size.
    const std::uint64_t least = std::max(bytes, alignment.bytes());
    const bool small = least <= kLargestSlabSlot;
    const std::uint64_t slot_bytes =
        small ? std::bit_ceil(least)
              : page_alignment().round_up(std::max(bytes, kLargestSlabSlot + 1));
    if (small) alignment = Alignment::found_in(slot_bytes);

    const std::scoped_lock lock(mutex_);
    Chunk* chunk = find_room(slot_bytes, alignment);
    if (chunk == nullptr) {
      PLUMB_LET(added, add_chunk(small ? kSlabBytes : slot_bytes, slot_bytes, alignment));
      chunk = added;
    }
    return take_slot(*chunk);
  }

  Status free(const void* pointer) {
    std::unique_lock lock(mutex_);
    Chunk* chunk = chunk_at(address_of(pointer));
    if (chunk != nullptr) {
      const std::uint64_t offset = address_of(pointer) - chunk->address();
      const std::uint64_t slot = offset / chunk->slot_bytes;
      if (offset % chunk->slot_bytes == 0 && slot < chunk->live.size() && chunk->live[slot]) {
        return_slot(*chunk, static_cast<std::uint32_t>(slot));
        const Chunks leaving = std::exchange(leaving_, {});
        lock.unlock();
        for (const auto& [address, each] : leaving) announce_end(each);
        return {};
      }
    }
    return fail(Code::base, "cannot free {}: plumb did not allocate it, or it is already freed",
                pointer);
  }

  bool contains(const void* pointer) {
    const std::scoped_lock lock(mutex_);
    return chunk_at(address_of(pointer)) != nullptr;
  }

  std::optional<HeapChunk> describe(std::uintptr_t address, std::uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    const Chunk* chunk = chunk_at(address);
    if (chunk == nullptr || !chunk->file_offset ||
        bytes > chunk->mapping.size() - (address - chunk->address())) {
      return std::nullopt;
    }
    return HeapChunk{file_.key(), *chunk->file_offset, chunk->mapping.size(), chunk->address()};
  }

  Bytes lend(ConstBytes buffer) {
    const std::scoped_lock lock(mutex_);
    Chunk* chunk = chunk_at(address_of(buffer.data()));
    if (chunk == nullptr) return {};
    const std::uint64_t slot = (address_of(buffer.data()) - chunk->address()) / chunk->slot_bytes;
    const Bytes allocation(chunk->mapping.data() + slot * chunk->slot_bytes, chunk->slot_bytes);
    if (!lies_within(buffer, allocation)) return {};
    chunk->lent = true;
    return allocation;
  }

  void add_observer(HeapObserver& observer) {
    const std::scoped_lock lock(observers_mutex_);
    observers_.push_back(&observer);
  }

  void remove_observer(HeapObserver& observer) {
    const std::scoped_lock lock(observers_mutex_);
    std::erase(observers_, &observer);
  }

 private:
  using Chunks = std::map<std::uintptr_t, Chunk>;  // By address.

  // Observers take locks under which others call the heap, so this comes after its own is released.
  void announce_end(const Chunk& chunk) {
    const std::scoped_lock lock(observers_mutex_);
    for (HeapObserver* observer : observers_) {
      observer->releasing({chunk.mapping.data(), chunk.mapping.size()});
    }
  }

  Chunk* chunk_at(std::uintptr_t address) {
    const auto after = chunks_.upper_bound(address);
    if (after == chunks_.begin()) return nullptr;
    Chunk& chunk = std::prev(after)->second;
    return address - chunk.address() < chunk.mapping.size() ? &chunk : nullptr;
  }

  // Only idle large chunks can be misaligned, so the loop is short.
  Chunk* find_room(std::uint64_t slot_bytes, Alignment alignment) {
    for (auto room = with_room_.lower_bound({slot_bytes, 0});
         room != with_room_.end() && room->first == slot_bytes; ++room) {
      if (alignment.divides(room->second)) return &chunks_.at(room->second);
    }
    return nullptr;
  }

  Result<Mapping> map_file_end(std::uint64_t bytes, Alignment alignment) {
    if (file_.key().fd < 0) {
      PLUMB_LET(file, SharedFile::create("heap", 0));
      file_ = std::move(file);
    }
    PLUMB_TRY(file_.grow(file_end_ + bytes));
    return file_.map(file_end_, bytes, alignment);
  }

  Result<Chunk*> add_chunk(std::uint64_t bytes, std::uint64_t slot_bytes, Alignment alignment) {
    Chunk chunk;
    chunk.slot_bytes = slot_bytes;
    if (auto shared = map_file_end(bytes, alignment); shared.ok()) {
      chunk.mapping = std::move(*shared);
      chunk.file_offset = std::exchange(file_end_, file_end_ + bytes);
    } else {  // Peers reach private memory too, by a slower route.
      PLUMB_LET(mapping, Mapping::anonymous(bytes, alignment));
      chunk.mapping = std::move(mapping);
    }
    const std::uintptr_t address = chunk.address();
    with_room_.emplace(slot_bytes, address);
    return &chunks_.emplace(address, std::move(chunk)).first->second;
  }

  void* take_slot(Chunk& chunk) {
    if (chunk.empty()) std::erase(idle_, &chunk);
    std::size_t slot = chunk.live.size();
    if (chunk.freed.empty()) {
      chunk.live.push_back(true);
    } else {
      slot = chunk.freed.back();
      chunk.freed.pop_back();
      chunk.live[slot] = true;
    }
    if (chunk.full()) with_room_.erase({chunk.slot_bytes, chunk.address()});
    return chunk.mapping.data() + slot * chunk.slot_bytes;
  }

  void return_slot(Chunk& chunk, std::uint32_t slot) {
    if (chunk.full() && !chunk.inherited) with_room_.emplace(chunk.slot_bytes, chunk.address());
    chunk.freed.push_back(slot);
    chunk.live[slot] = false;
    if (!chunk.empty()) return;
    if (chunk.inherited || chunk.touched_bytes() > kMostIdleBytes) {
      release(chunk);
      return;
    }
    idle_.push_back(&chunk);
    while (idle_.size() > kMostIdleChunks || idle_bytes() > kMostIdleBytes) {
      release(*idle_.front());
      idle_.erase(idle_.begin());
    }
  }

  std::uint64_t idle_bytes() const {
    std::uint64_t bytes = 0;
    for (const Chunk* chunk : idle_) bytes += chunk->touched_bytes();
    return bytes;
  }

  void release(const Chunk& chunk) {
    if (chunk.file_offset) chunk.mapping.punch_hole();
    with_room_.erase({chunk.slot_bytes, chunk.address()});
    Chunks::node_type node = chunks_.extract(chunk.address());
    if (chunk.lent) leaving_.insert(std::move(node));
  }

  // Takes the mutex, which the next two release in the parent and in the child.
  void prepare_fork() {
    mutex_.lock();
    const std::optional<int> fd = file_.descriptor();
    if (!fd) return;
    const ForkCopy::Kind kind = ForkCopy::kind_for(*fd);
    for (auto& [address, chunk] : chunks_) {
      if (!chunk.file_offset || chunk.empty()) continue;
      chunk.for_child.emplace(kind, *fd, *chunk.file_offset, chunk.mapping.size());
    }
  }

  void leave_child() {
    for (auto& [address, chunk] : chunks_) chunk.for_child.reset();
    mutex_.unlock();
  }

  // The file stays the parent's, so the child must neither hand out nor punch any of it; its own
  // allocations go to a new file.
  void leave_parent() {
    for (auto& [address, chunk] : chunks_) {
      if (chunk.for_child) chunk.for_child->replace({chunk.mapping.data(), chunk.mapping.size()});
      chunk.for_child.reset();
      chunk.inherited = true;
      chunk.lent = false;  // The observers' locks may be held by threads that the child lacks.
      chunk.file_offset.reset();
    }
    with_room_.clear();
    idle_.clear();
    file_ = {};
    file_end_ = 0;
    mutex_.unlock();
  }

  std::mutex mutex_;
  SharedFile file_;
  std::uint64_t file_end_ = 0;
  Chunks chunks_;
  Chunks leaving_;  // Lent ones that the current call has released, still mapped.
  std::set<std::pair<std::uint64_t, std::uintptr_t>> with_room_;  // Slot size, chunk's address.
  std::vector<Chunk*> idle_;                                      // Oldest first.

  std::mutex observers_mutex_;
  std::vector<HeapObserver*> observers_;
};

}  // namespace

Result<void*> heap_allocate(std::uint64_t bytes, const Hints& hints) {
  PLUMB_TRY(check_affordable(bytes));
  const Alignment required = std::max(hints.alignment, default_alignment());
  Alignment tried = std::max(required, hints.preferred_alignment);
  for (;;) {
    Result<void*> memory = Heap::instance().allocate(bytes, tried);
    if (memory.ok() || tried == required) return memory;
    tried = Alignment::found_in(tried.bytes() / 2);
  }
}

Status heap_free(void* pointer) { return Heap::instance().free(pointer); }

bool heap_contains(const void* pointer) { return Heap::instance().contains(pointer); }

Bytes heap_lend(ConstBytes buffer) { return Heap::instance().lend(buffer); }

void heap_add_observer(HeapObserver& observer) { Heap::instance().add_observer(observer); }

void heap_remove_observer(HeapObserver& observer) { Heap::instance().remove_observer(observer); }

std::optional<HeapChunk> heap_chunk_of(const void* address, std::uint64_t bytes) {
  return Heap::instance().describe(address_of(address), bytes);
}

}  // namespace plumb::core
