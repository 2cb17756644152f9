#include "mpi/info.hpp"

#include "base/report.hpp"
#include "base/text.hpp"
#include "mpi/errors.hpp"

namespace plumb::mpi {

Result<core::InfoEntries> read_info(MPI_Info info) {
  core::InfoEntries entries;
  if (info == MPI_INFO_NULL) return entries;
  int count = 0;
  PLUMB_TRY(PLUMB_HOST(Info_get_nkeys).checked(info, &count));
  for (int index = 0; index < count; ++index) {
    std::array<char, MPI_MAX_INFO_KEY + 1> key{};
    std::array<char, MPI_MAX_INFO_VAL + 1> value{};
    int found = 0;
    PLUMB_TRY(PLUMB_HOST(Info_get_nthkey).checked(info, index, key.data()));
    PLUMB_TRY(
        PLUMB_HOST(Info_get).checked(info, key.data(), MPI_MAX_INFO_VAL, value.data(), &found));
    entries.emplace_back(key.data(), value.data());
  }
  return entries;
}

Result<MPI_Info> make_info(const core::InfoEntries& entries) {
  MPI_Info info{};
  PLUMB_TRY(PLUMB_HOST(Info_create).checked(&info));
  for (const auto& [key, value] : entries) {
    if (value.empty()) continue;  // Open MPI refuses an empty value.
    if (Status set = PLUMB_HOST(Info_set).checked(info, key.c_str(), value.c_str()); !set.ok()) {
      PLUMB_HOST(Info_free)(&info);
      return set;
    }
  }
  return info;
}

void drop_key(MPI_Info info, const char* key) {
  int length = 0;
  int found = 0;
  PLUMB_HOST(Info_get_valuelen)(info, key, &length, &found);
  if (found != 0) PLUMB_HOST(Info_delete)(info, key);
}

bool is_switched_off(MPI_Info info) {
  if (core::serve_setting({}) != core::Serve::never) return false;
  const Result<core::InfoEntries> entries = guarded([info] { return read_info(info); });
  return !entries.ok() || core::serve_setting(*entries) == core::Serve::never;
}

void drop_bad_alignment(core::InfoEntries& entries) {
  std::erase_if(entries, [](const auto& entry) {
    if (!core::same_word(entry.first, "mpi_minimum_memory_alignment")) return false;
    const Status parsed = core::update_hints({}, {entry}).status();
    if (!parsed.ok()) core::warn_once(parsed.within("ignoring a hint").message());
    return !parsed.ok();
  });
}

}  // namespace plumb::mpi
