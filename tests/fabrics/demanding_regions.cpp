#include "tests/fabrics/demanding_regions.hpp"

#include <dlfcn.h>
#include <rdma/fi_errno.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "base/report.hpp"
#include "base/text.hpp"
#include "memory/segment.hpp"

namespace plumb::core::demanding {
namespace {

// A raw key ends in the provider's own, so one that is cut short is useless.
constexpr std::size_t kRawKeyBytes = 24;
constexpr std::size_t kRawKeyPadding = kRawKeyBytes - sizeof(std::uint64_t);
constexpr std::size_t kTightBytes = 5 * kMiB / 2;

struct Region {
  fid_mr face{};  // What the plugin holds.
  fid_mr* own = nullptr;
  iovec memory{};
  std::uint64_t access = 0;
  bool bound = false;
  bool enabled = false;
  int uses = 0;
};

// Never destroyed: exit handlers may call plumb.
auto& regions = *new std::map<const void*, std::unique_ptr<Region>>;  // By face and descriptor.
auto& mapped_keys = *new std::map<std::uint64_t, std::uint64_t>;
fi_ops_mr* own_region_calls = nullptr;
fi_ops* own_domain_calls = nullptr;

bool in_mode(int bit) {
  static const int kModes = demanded_region_modes();
  return (kModes & bit) != 0;
}

Region& region_at(const void* face) {
  const auto found = regions.find(face);
  insist(found != regions.end(), "a descriptor is missing or stale");
  return *found->second;
}

void enable(Region& region) {
  region.enabled = true;
  region.face.mem_desc = &region.face;
  if (!in_mode(FI_MR_RAW)) region.face.key = ::fi_mr_key(region.own);
}

int close_region(fid* face) {
  const Region& region = region_at(face);
  insist(region.uses == 0, "a region was closed while in use");
  const int returned = ::fi_close(&region.own->fid);
  tally().registered_bytes -= region.memory.iov_len;
  regions.erase(face);
  return returned;
}

int bind_region(fid* face, fid* endpoint, std::uint64_t /*flags*/) {
  insist(in_mode(FI_MR_ENDPOINT) && endpoint->fclass == FI_CLASS_EP, "a needless fi_mr_bind");
  region_at(face).bound = true;
  return 0;
}

int control_region(fid* face, int command, void* argument) {
  Region& region = region_at(face);
  if (command == FI_ENABLE) {
    insist(region.bound, "a region was enabled before it was bound");
    enable(region);
    return 0;
  }
  insist(command == FI_GET_RAW_MR && region.enabled, "a key was read too early");
  const auto& raw = *static_cast<struct fi_mr_raw_attr*>(argument);
  if (std::exchange(*raw.key_size, kRawKeyBytes) < kRawKeyBytes) return -FI_ETOOSMALL;
  const std::uint64_t key = ::fi_mr_key(region.own);
  std::memcpy(raw.raw_key + kRawKeyPadding, &key, sizeof key);
  *raw.base_addr = in_mode(FI_MR_VIRT_ADDR) ? address_of(region.memory.iov_base) : 0;
  return 0;
}

int control_domain(fid* /*domain*/, int command, void* argument) {
  if (command == FI_UNMAP_KEY) {
    insist(mapped_keys.erase(*static_cast<std::uint64_t*>(argument)) == 1, "an unknown key");
    return 0;
  }
  static std::uint64_t last_handle = 0;
  const auto& raw = *static_cast<struct fi_mr_map_raw*>(argument);
  insist(command == FI_MAP_RAW_MR && raw.key_size == kRawKeyBytes, "a raw key was cut short");
  *raw.key = --last_handle;
  std::memcpy(&mapped_keys[*raw.key], raw.raw_key + kRawKeyPadding, sizeof(std::uint64_t));
  return 0;
}

int close_domain(fid* domain) {
  insist(regions.empty() && mapped_keys.empty(), "a region or a key outlived its domain");
  return own_domain_calls->close(domain);
}

bool is_mapped(const void* data, std::size_t bytes) {
  const std::uint64_t excess = page_alignment().excess(address_of(data));
  return ::msync(pointer_to(address_of(data) - excess), bytes + excess, MS_ASYNC) == 0;
}

int register_region(fid* domain, const void* data, std::size_t bytes, std::uint64_t access,
                    std::uint64_t offset, std::uint64_t key, std::uint64_t flags, fid_mr** made,
                    void* context) {
  static std::uint64_t last_own_key = 0x7000'0000;
  static fi_ops calls = [] {
    fi_ops table{};
    table.size = sizeof table;
    table.close = close_region;
    table.bind = bind_region;
    table.control = control_region;
    return table;
  }();
  insist(bytes > 0, "an empty region");
  insist(!in_mode(FI_MR_ALLOCATED) || is_mapped(data, bytes), "a region is not allocated");

  if (demands("tight") && tally().registered_bytes + bytes > kTightBytes) return -FI_ENOMEM;

  auto region = std::make_unique<Region>();
  region->memory = {const_cast<void*>(data), bytes};
  region->access = access;
  // The provider counts from a region's start, so one that starts at 0 takes virtual addresses.
  const std::size_t below = in_mode(FI_MR_VIRT_ADDR) ? address_of(data) : 0;
  const int returned = own_region_calls->reg(
      domain, pointer_to(address_of(data) - below), below + bytes, access, offset,
      in_mode(FI_MR_PROV_KEY) ? ++last_own_key : key, flags, &region->own, context);
  if (returned != 0) return returned;

  region->face.fid = {.fclass = FI_CLASS_MR, .context = context, .ops = &calls};
  region->face.key = FI_KEY_NOTAVAIL;
  if (!in_mode(FI_MR_ENDPOINT)) enable(*region);
  ++tally().registrations;
  tally().registered_bytes += bytes;
  *made = &region->face;
  regions[*made] = std::move(region);
  return 0;
}

}  // namespace

std::string_view demand_list() {
  const char* list = std::getenv("PLUMB_TEST_DEMANDS");
  return list != nullptr ? list : "";
}

bool demands(std::string_view name) {
  const std::vector<std::string_view> names = list_items(demand_list());
  return std::find(names.begin(), names.end(), name) != names.end();
}

void insist(bool holds, std::string_view complaint) {
  if (holds) return;
  report_line(fmt::format("demanding provider: {}", complaint));
  std::abort();
}

ProviderTally& tally() {
  static ProviderTally unread;
  static auto* const exported =
      static_cast<ProviderTally*>(::dlsym(RTLD_DEFAULT, "plumb_test_tally"));
  return exported != nullptr ? *exported : unread;
}

int demanded_region_modes() {
  return (demands("local") ? FI_MR_LOCAL : 0) | (demands("virt_addr") ? FI_MR_VIRT_ADDR : 0) |
         (demands("allocated") ? FI_MR_ALLOCATED : 0) | (demands("prov_key") ? FI_MR_PROV_KEY : 0) |
         (demands("endpoint") ? FI_MR_ENDPOINT : 0) | (demands("raw") ? FI_MR_RAW : 0);
}

void take_over_regions(fid_domain& domain) {
  // rxm does not register through its own tables, so only the plugin's calls come here.
  static fi_ops_mr region_calls{};
  region_calls.reg = register_region;
  own_region_calls = std::exchange(domain.mr, &region_calls);

  static fi_ops domain_calls = *domain.fid.ops;
  domain_calls.control = control_domain;
  domain_calls.close = close_domain;
  own_domain_calls = std::exchange(domain.fid.ops, &domain_calls);
}

void check_buffer(iovec buffer, void* descriptor, std::uint64_t access) {
  if (!in_mode(FI_MR_LOCAL)) return;
  const Region& region = region_at(descriptor);
  const std::size_t offset = address_of(buffer.iov_base) - address_of(region.memory.iov_base);
  insist(offset <= region.memory.iov_len && buffer.iov_len <= region.memory.iov_len - offset,
         "a buffer lies outside its region");
  insist((region.access & access) != 0, "a region was not registered for this use");
}

void count_use(void* descriptor, int change) {
  if (descriptor != nullptr) region_at(descriptor).uses += change;
}

std::uint64_t key_on_the_wire(std::uint64_t key) {
  if (!in_mode(FI_MR_RAW)) return key;
  insist(mapped_keys.contains(key), "a raw key was not mapped");
  return mapped_keys[key];
}

}  // namespace plumb::core::demanding
