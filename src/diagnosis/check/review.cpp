#include "diagnosis/check/review.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "diagnosis/check/reporter.hpp"
#include "diagnosis/check/sampling.hpp"
#include "team/subteam.hpp"

namespace plumb::core::race {
namespace {

// Clocks that nothing keeps together drift apart by less than one part in so many.
constexpr Time kDriftDivisor = 2'000;

// Collective: replaces each value, which is not negative, by the greatest of all ranks.
template <std::size_t kCount>
Status agree_on_most(Team& team, std::array<std::int64_t, kCount>& values) {
  std::array<std::uint64_t, kCount> least{};
  for (std::size_t i = 0; i < kCount; ++i) least[i] = ~static_cast<std::uint64_t>(values[i]);
  PLUMB_TRY(team.agree_on_least({}, least));
  for (std::size_t i = 0; i < kCount; ++i) values[i] = static_cast<std::int64_t>(~least[i]);
  return {};
}

std::int64_t as_number(bool flag) { return flag ? 1 : 0; }

Result<bool> is_so_anywhere(Team& team, bool here) {
  std::array<std::int64_t, 1> flag{here ? 1 : 0};
  PLUMB_TRY(agree_on_most(team, flag));
  return flag[0] != 0;
}

// One review, on one rank.
class Review {
 public:
  Review(Team& team, Testimony testimony)
      : team_(team), mine_(std::move(testimony)), everybody_(RankList::first(team.size())) {}

  Result<std::vector<AccessRecord>> run() {
    PLUMB_TRY(meet());
    if (has_records_) {
      PLUMB_TRY(exchange_records());
      PLUMB_TRY(judge());
    }
    if (has_findings_) PLUMB_TRY(publish());
    return std::move(received_);
  }

 private:
  // One instant lies between every rank's entry into an agreement and its exit, which relates the
  // clocks of different nodes.
  Status meet() {
    const bool has_records = std::any_of(mine_.records.begin(), mine_.records.end(),
                                         [](const auto& r) { return !r.is_own() || r.is_denied; });
    const Time entry = clock_time();
    std::array first{entry,
                     as_number(has_records),
                     as_number(!mine_.findings.empty()),
                     as_number(mine_.visibility.is_blind),
                     as_number(mine_.visibility.has_outsiders),
                     as_number(!mine_.rules.has_every_operation)};
    PLUMB_TRY(agree_on_most(team_, first));
    const Time exit = clock_time();
    const auto [last_entry, any_records, any_findings, any_blind, any_outsiders, any_loss] = first;
    has_records_ = any_records != 0;
    has_findings_ = any_findings != 0;
    if (!has_records_) return {};
    mine_.visibility.is_blind = any_blind != 0;
    mine_.visibility.has_outsiders = any_outsiders != 0;
    mine_.rules.has_every_operation = any_loss == 0;
    mine_.at_standstill();

    // Containers of one node may have clocks of their own.
    const bool is_apart = team_.roster().first_on_other_node().has_value() || exit < last_entry;
    std::array<std::int64_t, 2> second{is_apart ? 1 : 0,
                                       exit - entry + (exit - mine_.since) / kDriftDivisor};
    PLUMB_TRY(agree_on_most(team_, second));
    if (second[0] != 0) {
      zero_ = exit;
      mine_.visibility.slack = second[1];
    }
    return {};
  }

  // Only ranks of which one has accessed the other swap a message.
  Status exchange_records() {
    std::map<int, WireWriter> parcels;
    std::vector<std::byte> has_parcel(team_.size());
    for (const AccessRecord& record : mine_.records) {
      put_record(parcels[record.target], record, zero_);
      has_parcel[record.target] = std::byte{1};
    }
    mine_.records = {};
    PLUMB_TRY(team_.all_to_all(has_parcel, has_parcel));
    Subteam ranks(team_.progress(), team_.roster(), team_.context(), everybody_);
    for (int round = 0; round < team_.size(); ++round) {
      const int partner = (round + team_.size() - team_.rank()) % team_.size();
      if (has_parcel[partner] == std::byte{0} && !parcels.contains(partner)) continue;
      ByteString parcel = parcels[partner].take();
      if (partner != team_.rank()) {
        PLUMB_LET(theirs, ranks.swap_with(partner, parcel));
        parcel = std::move(theirs);
      }
      for (WireReader reader(parcel); reader.ok() && !reader.finished();) {
        received_.push_back(get_record(reader));
      }
    }
    std::stable_sort(received_.begin(), received_.end(),
                     [](const auto& a, const auto& b) { return a.begin.time < b.begin.time; });
    return {};
  }

  Status judge() {
    HappensBefore order(mine_.visibility);
    Verdict verdict = find_conflicts(received_, mine_.rules, order);
    std::array outcome{as_number(order.has_missed_logs()), as_number(!verdict.findings.empty())};
    PLUMB_TRY(agree_on_most(team_, outcome));
    const auto [needs_logs, any_findings] = outcome;
    has_findings_ = has_findings_ || any_findings != 0;
    if (needs_logs != 0) {
      WireWriter writer;
      put_log(writer, mine_.log(), zero_);
      PLUMB_LET(parcels, team_.gather_among(everybody_, writer.take()));
      if (order.has_missed_logs()) {
        std::vector<EventLog> logs;
        for (const ByteString& parcel : parcels) {
          WireReader reader(parcel);
          logs.push_back(get_log(reader));
        }
        order.set_logs(std::move(logs));
        verdict = find_conflicts(received_, mine_.rules, order);
      }
      PLUMB_LET(found, is_so_anywhere(team_, !verdict.findings.empty()));
      has_findings_ = has_findings_ || found;
    }
    if (verdict.is_partial) {
      notice("the checker drops history: a window was accessed in more blocks than it compares");
    }
    mine_.findings.insert(mine_.findings.end(), verdict.findings.begin(), verdict.findings.end());
    return {};
  }

  // Only a place's own rank can name it, and none reads debug information before this.
  Status publish() {
    WireWriter writer;
    for (const Finding& finding : mine_.findings) put_finding(writer, finding);
    PLUMB_LET(parcels, team_.gather_among(everybody_, writer.take()));
    std::vector<Finding> findings;
    for (const ByteString& parcel : parcels) {
      for (WireReader reader(parcel); reader.ok() && !reader.finished();) {
        findings.push_back(get_finding(reader));
      }
    }
    std::vector<Party*> parties;
    for (Finding& finding : findings) {
      finding.problem = in_terms_of(mine_.door, std::move(finding.problem));
      finding.remedy = in_terms_of(mine_.door, std::move(finding.remedy));
      parties.push_back(&finding.first);
      if (!finding.second.action.empty()) parties.push_back(&finding.second);
    }
    WireWriter own_places;
    for (const Party* party : parties) {
      if (party->rank == team_.rank()) own_places.put_text(text_of(party->place));
    }
    PLUMB_LET(places, team_.gather_among(everybody_, own_places.take()));
    std::vector<WireReader> readers(places.begin(), places.end());
    for (Party* party : parties) {
      party->where = readers.at(party->rank).get_text();
      party->action = in_terms_of(mine_.door, std::move(party->action));
    }
    report_findings(findings, mine_.title, mine_.writes);
    // No rank may end the job before the findings are out.
    return team_.barrier();
  }

  Team& team_;
  Testimony mine_;
  RankList everybody_;
  Time zero_ = 0;
  bool has_records_ = false;   // On any rank,
  bool has_findings_ = false;  // as is this.
  std::vector<AccessRecord> received_;
};

}  // namespace

Result<std::vector<AccessRecord>> review(Team& team, Testimony testimony) {
  return Review(team, std::move(testimony)).run();
}

}  // namespace plumb::core::race
