#include "memory/memory_areas.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <array>
#include <climits>
#include <fstream>
#include <sstream>

#include "base/descriptor.hpp"
#include "memory/segment.hpp"

namespace plumb::core {
namespace {

constexpr const char* kMapsPath = "/proc/self/maps";

// The argument of PROCMAP_QUERY, which older headers lack.
struct AreaQuery {
  static constexpr std::uint64_t kProtection = PROT_READ | PROT_WRITE | PROT_EXEC;
  static constexpr std::uint64_t kShared = 0x08;
  static constexpr std::uint64_t kCoveringOrNext = 0x10;

  std::uint64_t size = sizeof(AreaQuery);
  std::uint64_t query_flags = kCoveringOrNext;
  std::uint64_t address = 0;
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  std::uint64_t flags = 0;
  std::uint64_t page_size = 0;
  std::uint64_t offset = 0;
  std::uint64_t inode = 0;
  std::array<std::uint32_t, 2> device{};
  std::uint32_t name_size = 0;
  std::uint32_t build_id_size = 0;
  std::uint64_t name_address = 0;
  std::uint64_t build_id_address = 0;
};

MemoryArea::Kind kind_of_area(std::string_view name) {
  using Kind = MemoryArea::Kind;
  if (name.empty() || name.starts_with("[anon:")) return Kind::anonymous;
  if (name == "[heap]") return Kind::heap;
  if (name == "[stack]") return Kind::stack;
  return name.starts_with("/memfd:") ? Kind::memfd : Kind::other;
}

std::optional<MemoryAreas> queried_areas_in(AddressRange range) {
  const Descriptor maps(::open(kMapsPath, O_RDONLY | O_CLOEXEC));
  MemoryAreas areas;
  std::array<char, PATH_MAX> name{};
  for (std::uintptr_t address = range.first; address < range.end;) {
    AreaQuery query{
        .address = address, .name_size = name.size(), .name_address = address_of(name.data())};
    name[0] = '\0';
    if (::ioctl(maps.get(), _IOWR('f', 17, AreaQuery), &query) != 0) {
      if (errno == ENOENT) break;
      return std::nullopt;
    }
    if (query.first >= range.end) break;
    areas.push_back({.range = {query.first, query.end},
                     .kind = kind_of_area(name.data()),
                     .protection = static_cast<int>(query.flags & AreaQuery::kProtection),
                     .shared = (query.flags & AreaQuery::kShared) != 0,
                     .inode = query.inode,
                     .offset = query.offset});
    address = query.end;
  }
  return areas;
}

MemoryArea parse_area(const std::string& line) {
  std::istringstream fields(line);
  fields.imbue(std::locale::classic());
  MemoryArea area;
  char dash = 0;
  std::string rights;
  std::string device;
  std::string name;
  fields >> std::hex >> area.range.first >> dash >> area.range.end >> rights >> area.offset >>
      device >> std::dec >> area.inode >> name;
  const auto has = [&](char right) { return rights.find(right) != std::string::npos; };
  area.kind = kind_of_area(name);
  area.protection =
      (has('r') ? PROT_READ : 0) | (has('w') ? PROT_WRITE : 0) | (has('x') ? PROT_EXEC : 0);
  area.shared = has('s');
  return area;
}

}  // namespace

std::optional<MemoryAreas> listed_areas_in(AddressRange range) {
  std::ifstream maps(kMapsPath);
  if (!maps) return std::nullopt;
  MemoryAreas areas;
  for (std::string line; std::getline(maps, line);) {
    const MemoryArea area = parse_area(line);
    if (area.range.first >= range.end) break;
    if (area.range.overlaps(range)) areas.push_back(area);
  }
  if (maps.bad()) return std::nullopt;
  return areas;
}

std::optional<MemoryAreas> areas_in(AddressRange range) {
  std::optional<MemoryAreas> areas = queried_areas_in(range);
  return areas ? std::move(areas) : listed_areas_in(range);
}

// Advice that changes something splits the area. /proc/self/smaps would tell too, but it walks the
// page tables of the whole process.
bool probe_huge_page_advice(AddressRange pages) {
  const AddressRange page{pages.first, pages.first + page_alignment().bytes()};
  if (::madvise(pointer_to(page.first), page.bytes(), MADV_HUGEPAGE) != 0) return false;
  const std::optional<MemoryAreas> areas = areas_in(page);
  return areas && !areas->empty() && areas->front().range.end > page.end;
}

bool AreaBudget::grant(std::int64_t areas) {
  constexpr int kRefusalsPerCount = 256;  // A count near the limit takes milliseconds.
  if (left_ < areas && --refusals_before_count_ < 0) {
    std::int64_t most = 0;
    std::ifstream("/proc/sys/vm/max_map_count") >> most;
    const std::optional<MemoryAreas> present = areas_in(AddressRange::all());
    if (!present) return false;
    left_ = static_cast<std::int64_t>(share_ * static_cast<double>(most != 0 ? most : USHRT_MAX)) -
            std::ssize(*present);
    refusals_before_count_ = left_ < areas ? kRefusalsPerCount : 0;
  }
  if (left_ < areas) return false;
  left_ -= areas;
  return true;
}

}  // namespace plumb::core
