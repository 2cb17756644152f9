#include "diagnosis/check/finding.hpp"

#include <array>
#include <utility>

#include "window/access/access.hpp"

namespace plumb::core::race {
namespace {

struct Explanation {
  std::string_view problem;
  std::string_view remedy;
};

// In the order of Violation.
constexpr std::array<Explanation, kViolationKinds> kExplanations{{
    {"no access epoch is open", "call MPI_Win_lock, MPI_Win_fence or MPI_Win_start before it"},
    {"the open epochs do not include the target",
     "call MPI_Win_lock for the target, or add it to the group of MPI_Win_start"},
    {"a request-based operation needs a passive epoch",
     "use the call without a request, or MPI_Win_lock"},
    {"a flush needs a passive epoch", "call MPI_Win_lock before it, or drop the flush"},
    {"the epoch of MPI_Win_start is still open", "call MPI_Win_complete before it"},
    {"another epoch is still open",
     "end that with MPI_Win_unlock, MPI_Win_complete, MPI_Win_wait or MPI_Win_fence first"},
    {"the target is locked already", "call MPI_Win_unlock before locking it again"},
    {"the epoch of an earlier MPI_Win_start is still open", "call MPI_Win_complete before it"},
    {"the epoch was opened by the other kind of lock",
     "pair MPI_Win_lock with MPI_Win_unlock, and MPI_Win_lock_all with MPI_Win_unlock_all"},
    {"there is no epoch to complete", "call MPI_Win_start before it"},
    {"the window is freed in an open epoch", "call MPI_Win_unlock or MPI_Win_complete before it"},
    {"the window is freed in an open epoch",
     "call MPI_Win_unlock_all, MPI_Win_wait or MPI_Win_fence before it"},
    {"the memory overlaps a region that is attached", "call MPI_Win_detach for that region first"},
    {"the window has a size but no base", "use MPI_Win_create_dynamic to reach memory by address"},
    {"the datatypes or counts of its two ends do not match, or do not allow the operation",
     "give both ends the same number of one predefined type, which the operation allows"},
    {"an argument is outside what MPI allows",
     "give a displacement unit of at least 1, and MPI_GROUP_EMPTY for an empty group"},
}};

void put_party(WireWriter& writer, const Party& party) {
  writer.put(party.rank).put(party.place).put_text(party.action).put_flag(party.is_before_place);
}

Party get_party(WireReader& reader) {
  return {reader.get<int>(), reader.get<PlaceId>(), std::string(reader.get_text()),
          reader.get_flag()};
}

}  // namespace

std::string_view name_of(Rule rule) {
  constexpr std::array<std::string_view, 7> kNames{
      "remote-race",     "local-race", "accumulate-mismatch", "buffer-in-use",
      "false-assertion", "false-hint", "forbidden-call"};
  return kNames.at(static_cast<std::size_t>(rule));
}

std::string action_of(Verb verb) { return std::string(core::name_of(verb)); }

Finding finding_of(Violation violation, Party party) {
  const Explanation& explanation = kExplanations.at(static_cast<std::size_t>(violation));
  return {.rule = Rule::forbidden_call,
          .first = std::move(party),
          .problem = std::string(explanation.problem),
          .remedy = std::string(explanation.remedy)};
}

std::string in_terms_of(FrontDoor door, std::string text) {
  if (door == FrontDoor::mpi) return text;
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kNativeNames{
      {{"MPI_Win_", "plumb_"},
       {"MPI_Barrier", "plumb_barrier"},
       {"MPI_Wait", "plumb_request_wait"},
       {"MPI_MODE_NO", "PLUMB_NO_"}}};
  for (const auto& [mpi, native] : kNativeNames) {
    for (std::size_t at = text.find(mpi); at != std::string::npos; at = text.find(mpi, at)) {
      text.replace(at, mpi.size(), native);
    }
  }
  return text;
}

void put_finding(WireWriter& writer, const Finding& finding) {
  writer.put(finding.rule);
  put_party(writer, finding.first);
  put_party(writer, finding.second);
  writer.put_text(finding.problem).put_text(finding.remedy);
  writer.put(finding.owner).put(finding.from).put(finding.to);
}

Finding get_finding(WireReader& reader) {
  return {.rule = reader.get<Rule>(),
          .first = get_party(reader),
          .second = get_party(reader),
          .problem = std::string(reader.get_text()),
          .remedy = std::string(reader.get_text()),
          .owner = reader.get<int>(),
          .from = reader.get<std::int64_t>(),
          .to = reader.get<std::int64_t>()};
}

}  // namespace plumb::core::race
