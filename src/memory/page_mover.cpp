#include "memory/page_mover.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "base/blocked_signals.hpp"
#include "memory/sparse_reader.hpp"

namespace plumb::core {
namespace {

// Every address has its place. A file's size costs nothing.
constexpr std::uint64_t kMovedFileBytes = std::uint64_t{1} << 58;
constexpr Alignment kStockPeriod = Alignment::exactly<32 * kMiB>();
// MADV_POPULATE_READ and MREMAP_DONTUNMAP, which older headers lack.
constexpr long kPopulateRead = 22;
constexpr long kKeepSource = 4;

AddressRange first_slice_of(AddressRange pages) {
  const std::uintptr_t start = PageMover::kSlice.round_down(pages.first);
  return pages.within({start, start + PageMover::kSlice.bytes()});
}

// Atomic, since the language does not know that the guard orders these loads with other stores.
bool is_all_zero(AddressRange page) {
  auto* const words = static_cast<std::uint64_t*>(static_cast<void*>(pointer_to(page.first)));
  const std::span all(words, page.bytes() / sizeof *words);
  return std::all_of(all.begin(), all.end(), [](std::uint64_t& word) {
    return std::atomic_ref(word).load(std::memory_order_relaxed) == 0;
  });
}

bool write_at_own_address(int fd, AddressRange pages) {
  while (!pages.empty()) {
    const long bytes = ::syscall(SYS_pwrite64, fd, pages.first, pages.bytes(), pages.first);
    if (bytes <= 0) return false;
    pages.first += bytes;
  }
  return true;
}

// Leaves holes for zeroes, so that untouched memory stays free. The first and last page of `whole`
// hold other objects too, which only the kernel may read.
bool share_slice(int fd, AddressRange slice, AddressRange whole, std::uint64_t page_bytes) {
  std::uintptr_t unwritten = slice.first;
  for (std::uintptr_t at = slice.first; at < slice.end; at += page_bytes) {
    const AddressRange page{at, at + page_bytes};
    if (page.first == whole.first || page.end == whole.end || !is_all_zero(page)) continue;
    if (!write_at_own_address(fd, {unwritten, page.first})) return false;
    unwritten = page.end;
  }
  const long flags = MAP_SHARED | MAP_FIXED | (unwritten == slice.first ? MAP_POPULATE : 0);
  return write_at_own_address(fd, {unwritten, slice.end}) &&
         ::syscall(SYS_mmap, slice.first, slice.bytes(), long{PROT_READ | PROT_WRITE}, flags,
                   long{fd}, slice.first) != -1;
}

void punch_file(int fd, std::uint64_t offset, std::uint64_t bytes) {
  ::syscall(SYS_fallocate, fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, bytes);
}

}  // namespace

bool PageMover::open_file() {
  if (file_.size() != 0) return file_.descriptor().has_value();
  Result<SharedFile> made = SharedFile::create("own", kMovedFileBytes);
  if (made.ok()) file_ = std::move(*made);
  return made.ok();
}

PageMover::Ending PageMover::share(AddressRange pages) {
  const int fd = file_.key().fd;
  const std::uint64_t page_bytes = page_alignment().bytes();
  punch_file(fd, pages.first, pages.bytes());
  const BlockedSignals blocked;
  if (!guard_.enrol(pages)) return errno == ENOMEM ? Ending::refused : Ending::unprotected;
  for (AddressRange rest = pages; !rest.empty();) {
    const AddressRange slice = first_slice_of(rest);
    // Reading gives untouched pages the kernel's page of zeroes, which can be protected.
    if (::syscall(SYS_madvise, slice.first, slice.bytes(), kPopulateRead) != 0 ||
        !guard_.protect(slice) || !share_slice(fd, slice, pages, page_bytes)) {
      guard_.withdraw(rest);
      return Ending::refused;
    }
    guard_.wake(slice);
    rest.first = slice.end;
  }
  return Ending::done;
}

// mremap grows only what lies in one area, and realloc copies if it fails. This advice is harmless,
// and gives the first page an area of its own.
void PageMover::prevent_growth(AddressRange pages) {
  ::syscall(SYS_madvise, pages.first, page_alignment().bytes(), MADV_RANDOM);
}

// The kernel joins two areas only if their pages come from one mapping, where they adjoined too.
// So short ranges all come from one, or each would cost an area for good. Null for other ranges.
std::byte* PageMover::stock_for(AddressRange pages) {
  const std::uint64_t offset = kStockPeriod.excess(pages.first);
  if (pages.bytes() >= kSlice.bytes() || offset + pages.bytes() > kStockPeriod.bytes()) {
    return nullptr;
  }
  if (stock_.data() == nullptr) {
    Result<Mapping> made = Mapping::anonymous(kStockPeriod.bytes(), {});
    if (!made.ok()) return nullptr;
    stock_ = std::move(*made);
    ::madvise(stock_.data(), stock_.size(), MADV_NOHUGEPAGE);
  }
  return stock_.data() + offset;
}

AddressRange PageMover::make_private(const MemoryArea& area, bool advise_huge) {
  const AddressRange pages = area.range;
  const std::optional<int> fd = file_.descriptor();
  if (!fd) return {};
  std::byte* fresh = stock_for(pages);
  Mapping own_stock;
  if (fresh == nullptr) {  // It lies in its slices as the pages do, so it can have huge pages.
    Result<Mapping> made = Mapping::anonymous(pages.widened(kSlice).bytes(), kSlice);
    if (!made.ok()) return {};
    own_stock = std::move(*made);
    if (advise_huge) ::madvise(own_stock.data(), own_stock.size(), MADV_HUGEPAGE);
    fresh = own_stock.data() + kSlice.excess(pages.first);
  }

  SparseReader reader(*fd);
  const BlockedSignals blocked;
  if (!guard_.enrol(pages)) return {};
  AddressRange rest = pages;
  while (!rest.empty()) {
    const AddressRange slice = first_slice_of(rest);
    const std::uint64_t done = slice.first - pages.first;
    if (!guard_.protect(slice) || !reader.read(area.offset + done, {fresh + done, slice.bytes()}) ||
        ::syscall(SYS_mremap, fresh + done, slice.bytes(), slice.bytes(),
                  MREMAP_MAYMOVE | MREMAP_FIXED | kKeepSource, slice.first) == -1) {
      guard_.withdraw(rest);
      ::syscall(SYS_madvise, fresh + done, slice.bytes(), MADV_DONTNEED);
      break;
    }
    guard_.wake(slice);
    if (area.offset == pages.first) punch_file(*fd, slice.first, slice.bytes());
    rest.first = slice.end;
  }
  const AddressRange made{pages.first, rest.first};
  if (area.protection != (PROT_READ | PROT_WRITE)) {
    ::mprotect(pointer_to(made.first), made.bytes(), area.protection);
  }
  return made;
}

void PageMover::discard(AddressRange offsets) const {
  if (const std::optional<int> fd = file_.descriptor()) {
    punch_file(*fd, offsets.first, offsets.bytes());
  }
}

}  // namespace plumb::core
