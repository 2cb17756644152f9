#include "memory/own_memory.hpp"

#include <pthread.h>

#include <mutex>
#include <new>
#include <set>

#include "base/counters.hpp"
#include "memory/child_pages.hpp"
#include "memory/move_hazards.hpp"
#include "memory/page_ledger.hpp"
#include "memory/page_mover.hpp"

namespace plumb::core {
namespace {

using PageState = PageLedger::State;

bool is_shared_page(const PageState& state) { return state.shared; }
AddressRange pages_of(AddressRange memory) { return memory.widened(page_alignment()); }

// The claims of this process, and which pages are moved. The program may unmap or remap memory
// under a window, so the kernel is asked before anything is done to a page.
class OwnMemory {
 public:
  using Terms = MemoryClaim::Terms;
  using Wish = MemoryClaim::Wish;

  // Never destroyed: windows may outlive static objects.
  static OwnMemory& instance() {
    static auto& memory = *new OwnMemory;
    return memory;
  }

  Terms claim(AddressRange memory, Wish wish) {
    const std::scoped_lock lock(mutex_);
    const AddressRange pages = pages_of(memory);
    forget_replaced(pages);
    Terms terms{memory, MoveOutcome::not_asked};
    if (wish != Wish::stay)
      terms.outcome = wish == Wish::move ? move(memory) : MoveOutcome::no_peer;
    claims_.insert(terms);
    count_claim(terms, 1);
    return terms;
  }

  void release(const Terms& terms) {
    const std::scoped_lock lock(mutex_);
    count_claim(terms, -1);
    claims_.erase(claims_.find(terms));
    const bool retries = has_leftovers_ && moved_claims_ == 0;
    if (retries) has_leftovers_ = false;
    restore_unclaimed(retries ? AddressRange::all() : pages_of(terms.memory));
  }

  MoveOutcome outcome_of(AddressRange memory) {
    const std::scoped_lock lock(mutex_);
    const auto found = claims_.upper_bound({memory, MoveOutcome::not_asked});
    return found != claims_.end() && found->memory == memory ? found->outcome
                                                             : MoveOutcome::not_asked;
  }

  std::optional<HeapChunk> chunk_of(AddressRange memory) {
    const std::scoped_lock lock(mutex_);
    const std::vector<AddressRange> shared = ledger_.find(memory, is_shared_page);
    if (shared.empty() || shared.front() != memory) return std::nullopt;
    const AddressRange chunk = memory.widened(PageMover::kSlice);
    return HeapChunk{mover_.file().key(), chunk.first, chunk.bytes(), chunk.first};
  }

  bool has_shared(AddressRange range) {
    const std::scoped_lock lock(mutex_);
    return !ledger_.find(range, is_shared_page).empty();
  }

  std::uint64_t moves() {
    const std::scoped_lock lock(mutex_);
    return moves_;
  }

  // Takes the mutex, which the next two release in the parent and in the child.
  void prepare_fork() {
    mutex_.lock();
    const std::optional<int> fd = mover_.file().descriptor();
    if (!fd) return;
    MemoryAreas areas = areas_in(AddressRange::all()).value_or(MemoryAreas());
    std::erase_if(areas, [&](const MemoryArea& area) { return !mover_.maps_file(area); });
    std::vector<std::uintptr_t> ends;
    for (const Terms& terms : claims_)
      ends.insert(ends.end(), {terms.memory.first, terms.memory.end - 1});
    ChildPages::prepare(*fd, std::move(areas), std::move(ends));
  }

  void resume_parent() {
    ChildPages::await_child();
    mutex_.unlock();
  }

  // The file and the guard stay the parent's.
  static void start_child() {
    ChildPages::install();
    OwnMemory& self = instance();
    self.mark_shared(AddressRange::all(), false);
    self.mover_ = {};
    self.mutex_.unlock();
  }

 private:
  // Replacing the middle of an area makes two more, and so may PageMover::prevent_growth.
  static constexpr std::int64_t kAreasPerMove = 4;

  void count_claim(const Terms& terms, int step) {
    const bool moved = terms.outcome == MoveOutcome::moved;
    ledger_.update(pages_of(terms.memory), [&](PageState& state) {
      state.claims += step;
      if (!moved) state.unmapped_claims += step;
    });
    if (moved) moved_claims_ += step;
  }

  void mark_shared(AddressRange pages, bool shared) {
    ledger_.update(pages, [shared](PageState& state) {
      state.shared = shared;
      state.advised_huge &= shared;
    });
  }

  bool is_in_place(const MemoryArea& area) const {
    return mover_.maps_file(area) && area.offset == area.range.first;
  }

  MoveOutcome move(AddressRange memory) {
    const AddressRange pages = pages_of(memory);
    std::optional<MemoryAreas> areas = areas_in(pages);
    if (!areas) return MoveOutcome::no_resources;
    std::uintptr_t covered = pages.first;
    for (const MemoryArea& area : *areas) {
      if (area.range.first > covered || area.protection != (PROT_READ | PROT_WRITE)) break;
      covered = area.range.end;
    }
    if (pages.empty() || covered < pages.end) return MoveOutcome::inaccessible;

    const bool may_be_remapped = areas->front().kind != MemoryArea::Kind::heap;
    std::erase_if(*areas, [&](const MemoryArea& area) { return is_in_place(area); });
    if (const std::optional<MoveOutcome> refusal = find_obstacle(memory, *areas)) return *refusal;
    mark_shared(pages, true);
    for (const MemoryArea& area : *areas) {
      const PageMover::Ending ending = share(area.range.within(pages));
      if (ending == PageMover::Ending::done) continue;
      forget_replaced(pages);
      restore_unclaimed(pages);
      return ending == PageMover::Ending::unprotected ? MoveOutcome::no_protection
                                                      : MoveOutcome::no_resources;
    }
    for (const MemoryArea& area : *areas) {
      Counters::mine().count(Event::moved_bytes, area.range.within(pages).bytes());
    }
    if (may_be_remapped && !areas->empty()) PageMover::prevent_growth(pages);
    return MoveOutcome::moved;
  }

  PageMover::Ending share(AddressRange pages) {
    if (pages.bytes() >= PageMover::kSlice.bytes() && probe_huge_page_advice(pages)) {
      ledger_.update(pages, [](PageState& state) { state.advised_huge = true; });
    }
    ++moves_;
    return mover_.share(pages);
  }

  // `areas` are those of `memory` that are still to be moved.
  std::optional<MoveOutcome> find_obstacle(AddressRange memory, const MemoryAreas& areas) {
    if (areas.empty()) return std::nullopt;
    const auto is_exposed = [](const PageState& state) { return state.unmapped_claims != 0; };
    for (const MemoryArea& area : areas) {
      const AddressRange pages = area.range.within(pages_of(memory));
      if (area.inode != 0 || area.shared || area.kind == MemoryArea::Kind::other) {
        return MoveOutcome::file;
      }
      if (holds_thread_state(pages, area) || starts_with_malloc_arena(pages))
        return MoveOutcome::stack;
    }
    if (may_have_pinned_pages()) return MoveOutcome::device;
    if (!mover_.open_guard()) return MoveOutcome::no_protection;
    for (const MemoryArea& area : areas) {
      const AddressRange pages = area.range.within(pages_of(memory));
      if (!ledger_.find(pages, is_exposed).empty()) return MoveOutcome::in_use;
    }
    if (!mover_.open_file() || !budget_for_moving_.grant(kAreasPerMove)) {
      return MoveOutcome::no_resources;
    }
    return std::nullopt;
  }

  // Finds moved pages that the program has since unmapped, or taken elsewhere by mremap.
  void forget_replaced(AddressRange pages) {
    for (const AddressRange& part : ledger_.find(pages, is_shared_page)) {
      const std::optional<MemoryAreas> areas = areas_in(part);
      if (!areas) continue;
      std::uintptr_t first = part.first;
      for (const MemoryArea& area : *areas) {
        if (!is_in_place(area)) continue;
        forget({first, area.range.first});
        first = area.range.end;
      }
      forget({first, part.end});
    }
  }

  void forget(AddressRange pages) {
    if (pages.empty()) return;
    mark_shared(pages, false);
    if (restore_strays()) mover_.discard(pages);
  }

  // Makes private what mremap has taken to other addresses. Returns whether none is left.
  bool restore_strays() {
    const std::optional<MemoryAreas> areas = areas_in(AddressRange::all());
    return areas && std::all_of(areas->begin(), areas->end(), [&](const MemoryArea& area) {
             return !mover_.maps_file(area) || is_in_place(area) || restore(area);
           });
  }

  void restore_unclaimed(AddressRange pages) {
    const auto is_due = [](const PageState& state) { return state.shared && state.claims == 0; };
    for (const AddressRange& part : ledger_.find(pages, is_due)) {
      forget_replaced(part);
      const std::optional<MemoryAreas> areas = areas_in(part);
      has_leftovers_ |= !areas;
      for (const MemoryArea& area : joined_in_place(areas.value_or(MemoryAreas()))) {
        has_leftovers_ |= !restore(area.within(part));
      }
    }
  }

  // What is restored in one go becomes one area, as mremap needs it.
  MemoryAreas joined_in_place(const MemoryAreas& areas) const {
    MemoryAreas joined;
    for (const MemoryArea& area : areas) {
      if (!is_in_place(area)) continue;
      if (!joined.empty() && joined.back().range.end == area.range.first &&
          joined.back().protection == area.protection) {
        joined.back().range.end = area.range.end;
      } else {
        joined.push_back(area);
      }
    }
    return joined;
  }

  // A device or a thread may have come since the move.
  bool restore(const MemoryArea& area) {
    if (may_have_pinned_pages() || holds_thread_state(area.range, area) ||
        (moved_claims_ != 0 && !budget_for_restoring_.grant(kAreasPerMove))) {
      return false;
    }
    ++moves_;
    const auto was_huge = [](const PageState& state) { return state.advised_huge; };
    const AddressRange made =
        mover_.make_private(area, !ledger_.find(area.range, was_huge).empty());
    if (is_in_place(area)) mark_shared(made, false);
    return made == area.range;
  }

  std::mutex mutex_;
  std::multiset<Terms> claims_;
  std::size_t moved_claims_ = 0;
  PageLedger ledger_;
  PageMover mover_;
  AreaBudget budget_for_moving_{0.5};
  AreaBudget budget_for_restoring_{0.75};
  bool has_leftovers_ = false;  // Shared pages without a claim, tried again after the last window.
  std::uint64_t moves_ = 0;
};

// Early, so that the program's handlers prepare before the pages are copied, and run in the child
// only when they are private.
[[gnu::constructor]] void watch_forks_for_own_memory() {
  // The handlers allocate, so an allocator that sets up its own at its first use must come first.
  OwnMemory::instance();
  ::pthread_atfork([] { OwnMemory::instance().prepare_fork(); },
                   [] { OwnMemory::instance().resume_parent(); }, OwnMemory::start_child);
}

}  // namespace

MemoryClaim::MemoryClaim(ConstBytes memory, Wish wish) {
  if (memory.empty()) return;
  if (wish != Wish::stay && heap_chunk_of(memory.data(), memory.size())) {
    terms_.outcome = MoveOutcome::allocated;
    return;
  }
  terms_ = OwnMemory::instance().claim(AddressRange::of(memory), wish);
  count_outcome(terms_.outcome);
}

MemoryClaim::~MemoryClaim() {
  try {
    if (!terms_.memory.empty()) OwnMemory::instance().release(terms_);
  } catch (const std::bad_alloc&) {  // The pages stay shared, with their contents.
  }
}

MoveOutcome move_outcome_of(ConstBytes memory) {
  if (!memory.empty() && heap_chunk_of(memory.data(), memory.size())) return MoveOutcome::allocated;
  return OwnMemory::instance().outcome_of(AddressRange::of(memory));
}

std::optional<HeapChunk> moved_chunk_of(const void* address, std::uint64_t bytes) {
  return OwnMemory::instance().chunk_of({address_of(address), address_of(address) + bytes});
}

bool is_moved_chunk(std::uintptr_t address) {
  return OwnMemory::instance().has_shared({address, address + PageMover::kSlice.bytes()});
}

std::uint64_t finished_moves() { return OwnMemory::instance().moves(); }

}  // namespace plumb::core
