#pragma once

#include "memory/memory_areas.hpp"
#include "memory/segment.hpp"
#include "memory/write_guard.hpp"

namespace plumb::core {

// Replaces private pages by those of a shared file, and back, while other threads use them. A
// page's offset in the file is its address, so whatever adjoins in memory adjoins there, in
// whichever order it was moved. Under its owner's lock. For each slice:
//
//   mover:    protect --> copy --> map the copy in its place --> wake
//   a store:       waits ........................................ lands in the copy
//
// The pages may hold malloc's state or plumb's own. So from `protect` to `wake` the mover writes
// only to its stack, takes no signal, and calls the kernel directly: MPI libraries hook mmap.
class PageMover {
 public:
  // So much is held twice at a time, and a store waits for one such copy. It is a huge page.
  static constexpr Alignment kSlice = Alignment::exactly<2 * kMiB>();

  bool open_guard() { return guard_.open(); }
  bool open_file();
  const SharedFile& file() const { return file_; }

  bool maps_file(const MemoryArea& area) const {
    return area.kind == MemoryArea::Kind::memfd && area.shared && area.inode == file_.key().inode;
  }

  enum class Ending : std::uint8_t { done, unprotected, refused };
  // Of private anonymous pages. If the system refuses, some of them may have been moved.
  Ending share(AddressRange pages);
  // Keeps mremap from growing moved pages into the file's next ones, which are a neighbour's.
  static void prevent_growth(AddressRange pages);
  // Of an area that maps the file. Returns the part that is private now.
  AddressRange make_private(const MemoryArea& area, bool advise_huge);
  // Frees those pages of the file.
  void discard(AddressRange offsets) const;

 private:
  std::byte* stock_for(AddressRange pages);

  WriteGuard guard_;
  SharedFile file_;
  Mapping stock_;
};

}  // namespace plumb::core
