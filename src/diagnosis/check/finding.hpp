#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "diagnosis/place.hpp"
#include "window/access/arguments.hpp"
#include "window/access/operation.hpp"
#include "window/access/violation.hpp"
#include "wire/codec.hpp"

namespace plumb::core::race {

// Their names are published, in findings and in JSON.
enum class Rule : std::uint8_t {
  remote_race,
  local_race,
  accumulate_mismatch,
  buffer_in_use,
  false_assertion,
  false_hint,
  forbidden_call,
};
std::string_view name_of(Rule rule);

// One of the two things that do not go together.
struct Party {
  int rank = 0;
  PlaceId place = kUnknownPlace;  // That rank's.
  std::string action;             // Such as "put". Empty if a finding has only one party.
  bool is_before_place = false;
  std::string where{};  // The place as text, once its rank has been asked.
};

struct Finding {
  Rule rule = Rule::remote_race;
  Party first;
  Party second{};
  std::string problem;
  std::string remedy;  // Names calls as MPI does.
  // The bytes [from, to) in the window of the rank `owner`, or in a buffer of its. May be none.
  int owner = 0;
  std::int64_t from = 0;
  std::int64_t to = 0;
};

std::string action_of(Verb verb);
Finding finding_of(Violation violation, Party party);
// Gives the calls in `text` the names that they have behind that door.
std::string in_terms_of(FrontDoor door, std::string text);

void put_finding(WireWriter& writer, const Finding& finding);
Finding get_finding(WireReader& reader);

}  // namespace plumb::core::race
