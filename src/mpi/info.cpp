#include "mpi/info.hpp"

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

bool left_to_host(const core::InfoEntries& entries) {
  if (entries.empty()) return false;
  const Result<core::Hints> hints = core::parse_hints(entries);
  return hints.ok() && !hints->serve;
}

}  // namespace plumb::mpi
