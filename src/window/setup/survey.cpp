#include "window/setup/survey.hpp"

#include <algorithm>

#include "base/settings.hpp"

namespace plumb::core {
namespace {

constexpr std::uint64_t kNobody = ~std::uint64_t{0};
constexpr std::size_t kFlavors = 4;

// The places in the reduction. Each flavour has one at the end, for the ranks that want it.
enum SurveyPlace : std::uint8_t {
  kBytes,
  kBytesComplement,
  kUnit,
  kUnitComplement,
  kSignalCount,
  kSignalCountComplement,
  kChecked,
  kNoncontiguous,
  kFallback,
  kRankWithMemory,
  kRankOfFlavor,
};

using SurveyValues = std::array<std::uint64_t, kRankOfFlavor + kFlavors>;

std::size_t place_of(Flavor flavor) { return kRankOfFlavor + static_cast<std::size_t>(flavor); }

void enter(const Proposal& proposal, std::uint64_t rank, SurveyValues& values) {
  values[kBytes] = proposal.bytes;
  values[kBytesComplement] = ~proposal.bytes;
  values[kUnit] = proposal.unit;
  values[kUnitComplement] = ~proposal.unit;
  values[kNoncontiguous] = proposal.noncontiguous ? 1 : 0;
  if (allocates(proposal.flavor) && proposal.preferred > proposal.required) {
    values[kFallback] = proposal.required.bytes();
  }
  if (proposal.bytes != 0) values[kRankWithMemory] = rank;
  values.at(place_of(proposal.flavor)) = rank;
}

}  // namespace

Result<Survey> Survey::take(Team& team, const Result<Proposal>& mine, int signals) {
  SurveyValues least{};
  least.fill(kNobody);
  if (mine.ok()) enter(*mine, team.rank(), least);
  least[kSignalCount] = signals;
  least[kSignalCountComplement] = ~least[kSignalCount];
  least[kChecked] = settings().ok() && settings()->check ? 1 : 0;
  PLUMB_TRY(team.agree_on_least(mine.status(), least));

  least.at(place_of(mine->flavor)) = kNobody;
  const std::uint64_t other = *std::min_element(least.begin() + kRankOfFlavor, least.end());
  if (other != kNobody) {
    return fail(Code::flavor, "rank {} is not creating the same flavour of window", other);
  }
  if (!if_unanimous(least[kSignalCount], least[kSignalCountComplement])) {
    return fail(Code::setting,
                "plumb_signals is {} on one rank and {} on another; give all ranks the same",
                least[kSignalCount], ~least[kSignalCountComplement]);
  }
  const std::uint64_t with_memory = least[kRankWithMemory];
  return Survey{
      .common = {.bytes = if_unanimous(least[kBytes], least[kBytesComplement]),
                 .unit = if_unanimous(least[kUnit], least[kUnitComplement]),
                 .address = {},
                 .first_with_memory = with_memory != kNobody ? static_cast<int>(with_memory) : 0,
                 .is_checked_by_all = least[kChecked] != 0},
      .all_noncontiguous = least[kNoncontiguous] != 0,
      .least_fallback = Alignment::from(least[kFallback])};
}

}  // namespace plumb::core
