#include "window/setup/builder.hpp"

#include <unistd.h>

#include <algorithm>
#include <limits>

#include "window/setup/block_maker.hpp"
#include "window/setup/survey.hpp"
#include "window/setup/window_hints.hpp"

namespace plumb::core {
namespace {

// No element needs more, so no check depends on the higher bits of an address.
constexpr Alignment kElementPeriod = Alignment::of<std::max_align_t>();

Status check_request(const WindowRequest& request) {
  if (request.displacement_unit < 1) {
    return fail(Code::displacement, "the displacement unit is {}; it must be at least 1",
                request.displacement_unit);
  }
  if (allocates(request.flavor)) return check_affordable(request.bytes);
  if (has_null_base(request) &&
      !Leniency(request.tolerated, nullptr).would_tolerate(Violation::null_base)) {
    return fail(Code::base, "the base of a window of {} bytes is NULL", request.bytes);
  }
  if (request.bytes > std::numeric_limits<std::int64_t>::max() ||
      request.bytes > ~address_of(request.base)) {
    return fail(Code::size, "{} bytes at {} are no range of memory", request.bytes, request.base);
  }
  return {};
}

// The steps of making a window. The first and the last are reductions over all ranks, and carry any
// rank's failure to all. The others stay within a node:
//
//   survey --> gather the proposals --> make the node's block --> open for access --> agree
class WindowBuilder {
 public:
  WindowBuilder(WindowServices& services, Team& team, const WindowRequest& request)
      : services_(services), team_(team), request_(request) {}
  WindowBuilder(const WindowBuilder&) = delete;
  WindowBuilder& operator=(const WindowBuilder&) = delete;
  ~WindowBuilder() {
    if (request_.flavor != Flavor::created) return;
    const EngineLock lock = team_.engine().lock();
    claim_ = {};
  }

  Result<WindowResources> build() {
    const Result<Proposal> mine = propose();
    PLUMB_LET(survey, Survey::take(team_, mine, made_.hints.signals));
    PLUMB_LET(members, find_block_members());
    PLUMB_TRY(gather_proposals(members, *mine));
    const bool contiguous = request_.flavor == Flavor::shared && !survey.all_noncontiguous;
    const int signals = made_.hints.signals;
    BlockMaker maker(team_, proposals_, members, contiguous,
                     {signals, signals != 0 && members.size() > 1 && has_unmapped_memory()});
    Result<NodeBlock> block = maker.make(survey.least_fallback);
    if (maker.failed_everywhere()) return block.status();
    PLUMB_TRY(agree_on_access(block.ok() ? open_for_access(std::move(*block)) : block.status(),
                              survey.common));
    settle_hints(maker.granted(), contiguous);
    return std::move(made_);
  }

 private:
  Result<Proposal> propose() {
    PLUMB_TRY(request_.refusal);
    PLUMB_LET(hints, parse_hints(request_.info));
    PLUMB_TRY(check_request(request_));
    Proposal proposal{.flavor = request_.flavor,
                      .noncontiguous = hints.alloc_shared_noncontig,
                      .bytes = request_.flavor == Flavor::dynamic ? 0 : request_.bytes,
                      .unit = static_cast<std::uint64_t>(request_.displacement_unit),
                      .required = hints.alignment,
                      .preferred = hints.preferred_alignment,
                      .address = address_of(request_.base),
                      .chunk = {}};
    if (!allocates(request_.flavor)) {
      PLUMB_LET(stripes, services_.stripes.process_stripes());
      process_stripes_ = std::move(stripes);
      if (hints.map_own_memory)
        wish_ = has_mapping_peer() ? MemoryClaim::Wish::move : MemoryClaim::Wish::move_for_nobody;
    }
    if (request_.flavor == Flavor::created && request_.bytes != 0) {
      PLUMB_TRY(WindowHints::check_asserted_alignment(hints.asserted_alignment, request_.base));
      const EngineLock lock = team_.engine().lock();
      claim_ = MemoryClaim({static_cast<std::byte*>(request_.base), request_.bytes}, wish_);
      proposal.chunk = ChunkKey::of(request_.base, request_.bytes, *process_stripes_);
    }
    hints.map_own_memory = wish_ == MemoryClaim::Wish::move && !is_refusal(claim_.outcome());
    made_.hints = std::move(hints);
    if (services_.make_observer != nullptr) made_.observer = services_.make_observer(team_);
    return proposal;
  }

  bool has_mapping_peer() const {
    return team_.roster().domain().size() > 1 && process_stripes_->file();
  }

  // Has the same outcome on every rank.
  Result<RankList> find_block_members() const {
    const Roster& roster = team_.roster();
    if (request_.flavor != Flavor::shared) return roster.domain();
    if (const std::optional<int> rank = roster.first_on_other_node()) {
      return fail(Code::flavor,
                  "a shared window needs all its ranks on one node, but ranks 0 and {} are on two; "
                  "split the ranks by node first",
                  *rank);
    }
    return RankList::first(team_.size());
  }

  Status gather_proposals(const RankList& members, const Proposal& mine) {
    PLUMB_LET(all, team_.gather_among(members, mine.encode()));
    for (int index = 0; index < members.size(); ++index) {
      const std::optional<Proposal> proposal = Proposal::decode(all[index]);
      if (!proposal) return fail(Code::protocol, "rank {} sent no proposal", members[index]);
      proposals_.push_back(*proposal);
    }
    return {};
  }

  // Returns false if its memory should be mappable and is not.
  bool describe_member(std::size_t index) {
    const NodeBlock& block = *made_.block;
    const int rank = block.members()[index].rank;
    const Proposal& proposal = proposals_[index];
    Target& target = made_.targets[rank];
    target.extent = {proposal.address, proposal.bytes, proposal.unit};
    target.direct_unit = proposal.unit;
    target.mapper = team_.mapper_of(rank);
    if (allocates(request_.flavor)) {
      target.mapped = block.segment(index);
      target.stripes = block.stripes(index);
      target.extent.address = address_of(target.mapped);  // As aligned as the owner's.
    } else if (rank == team_.rank() && request_.flavor == Flavor::created) {
      target.mapped = pointer_to(proposal.address);
      // Memory with more than one table of stripes is left to the general path.
      const StripeRange stripes = services_.stripes.find(proposal.address);
      if (stripes.holds(proposal.address, proposal.bytes)) target.stripes = stripes.view;
    } else if (proposal.chunk) {
      std::optional<PeerMemory> memory =
          services_.peer_mappings.map(*proposal.chunk, proposal.address, proposal.bytes);
      if (!memory) return false;
      made_.targets.set_memory(rank, std::move(*memory));
    }
    if (target.mapped != nullptr && target.stripes.table != nullptr && made_.observer == nullptr) {
      target.direct_bytes = proposal.bytes;
    }
    target.met = target.mapped != nullptr || rank == team_.rank();
    return true;
  }

  // From here on messages may arrive: a peer can finish its creation before this rank does.
  Status open_for_access(NodeBlock block) {
    made_.block = services_.stripes.add(std::move(block));
    const NodeBlock& shared = *made_.block;
    Control& control = shared.control(shared.index_of(team_.rank()).value_or(0));
    control.pid = ::getpid();
    const auto words = std::make_shared<PeerWordTable>(shared, control);
    made_.targets = TargetTable(team_.size(), team_.rank(), shared, words);
    for (std::size_t index = 0; index < proposals_.size(); ++index) {
      fell_back_ |= !describe_member(index);
    }

    const Target& own = made_.targets[team_.rank()];
    const MappedMemory memory{
        own.mapped, own.stripes.table != nullptr ? StripeRange{own.stripes} : StripeRange{.end = 0},
        &services_.stripes};
    made_.local =
        std::make_unique<LocalTarget>(team_.progress(), services_.responder,
                                      ServedWindow{.context = team_.context(),
                                                   .rank = team_.rank(),
                                                   .members = &team_.roster(),
                                                   .memory = memory,
                                                   .bytes = own.extent.bytes,
                                                   .unit = own.extent.unit,
                                                   .dynamic = request_.flavor == Flavor::dynamic,
                                                   .block = &shared,
                                                   .control = &control,
                                                   .words = words,
                                                   .process_stripes = process_stripes_},
                                      std::move(claim_), wish_);
    if (!needs_messages()) return {};
    PLUMB_TRY(made_.local->use_messages());
    // To a fabric, a null address may mean that it should allocate.
    if (own.extent.bytes != 0 && own.mapped != nullptr) register_memory();
    return {};
  }

  bool needs_messages() const {
    if (team_.size() == 1) return false;
    if (!made_.block->has_every_rank() || request_.flavor == Flavor::dynamic) return true;
    return has_unmapped_memory();
  }

  // Among the block's members.
  bool has_unmapped_memory() const {
    return request_.flavor == Flavor::created &&
           std::any_of(proposals_.begin(), proposals_.end(), [](const Proposal& proposal) {
             return proposal.bytes != 0 && !proposal.chunk;
           });
  }

  void register_memory() const {
    for (std::size_t i = 0; i < kTransportCount; ++i) {
      const auto copier = static_cast<TransportId>(i);
      if (team_.roster().copiers()[i] && team_.engine().abilities(copier).needs_registration) {
        made_.local->register_memory(copier);
      }
    }
  }

  Status agree_on_access(const Status& opened, CommonExtent common) {
    const std::uint64_t address =
        opened.ok() ? kElementPeriod.excess(address_of(made_.local->memory().base)) : 0;
    std::array<std::uint64_t, 3> least{address, ~address, fell_back_ ? 0U : 1U};
    PLUMB_TRY(team_.agree_on_least(opened, least));
    common.address = if_unanimous(least[0], least[1]);
    made_.targets.set_common(common);
    return least[2] == 0 ? team_.agree(made_.local->use_messages()) : Status();
  }

  void settle_hints(Alignment granted, bool contiguous) {
    Hints& hints = made_.hints;
    const Alignment found = Alignment::found_in(address_of(made_.targets[team_.rank()].mapped));
    hints.alignment = std::min(std::max(hints.alignment, granted), found);
    hints.preferred_alignment = std::min(hints.preferred_alignment, granted);
    if (request_.flavor == Flavor::shared) hints.alloc_shared_noncontig = !contiguous;
  }

  WindowServices& services_;
  Team& team_;
  const WindowRequest& request_;
  std::shared_ptr<const ProcessStripes> process_stripes_;
  MemoryClaim::Wish wish_ = MemoryClaim::Wish::stay;
  MemoryClaim claim_;                // Until the local target has it.
  std::vector<Proposal> proposals_;  // Of the block's members.
  bool fell_back_ = false;
  WindowResources made_;
};

}  // namespace

Result<WindowResources> build_window(WindowServices& services, Team& team,
                                     const WindowRequest& request) {
  return WindowBuilder(services, team, request).build();
}

}  // namespace plumb::core
