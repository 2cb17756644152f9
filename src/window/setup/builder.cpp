#include "window/setup/builder.hpp"

#include <unistd.h>

#include <algorithm>
#include <limits>

#include "window/setup/block_maker.hpp"
#include "window/setup/window_hints.hpp"

namespace plumb::core {
namespace {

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

// The steps of making a window. Each collective step carries any rank's failure to all:
//
//   share the proposals --> make the node's block --> open for access --> share addresses and keys
class WindowBuilder {
 public:
  WindowBuilder(WindowServices& services, Team& team, const WindowRequest& request)
      : services_(services), team_(team), request_(request), made_(team) {}

  Result<WindowResources> build() {
    PLUMB_LET(proposals, team_.share(propose()));
    PLUMB_TRY(read_proposals(proposals));
    PLUMB_LET(members, find_block_members());
    const bool contiguous =
        request_.flavor == Flavor::shared &&
        !std::all_of(proposals_.begin(), proposals_.end(),
                     [](const Proposal& proposal) { return proposal.noncontiguous; });
    BlockMaker maker(team_, proposals_, std::move(members), contiguous);
    Result<NodeBlock> block = maker.make();
    if (maker.failed_everywhere()) return block.status();
    PLUMB_LET(accesses,
              team_.share(block.ok() ? open_for_access(std::move(*block)) : block.status()));
    PLUMB_TRY(read_accesses(accesses));
    settle_hints(maker.granted(), contiguous);
    return std::move(made_);
  }

 private:
  Result<ByteString> propose() {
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
    }
    if (request_.flavor == Flavor::created && request_.bytes != 0) {
      PLUMB_TRY(WindowHints::check_asserted_alignment(hints.asserted_alignment, request_.base));
      proposal.chunk = ChunkKey::of(request_.base, request_.bytes, *process_stripes_);
    }
    made_.hints = std::move(hints);
    if (services_.make_observer != nullptr) made_.observer = services_.make_observer(team_);
    return proposal.encode();
  }

  // This and the next have the same outcome on every rank.
  Status read_proposals(const std::vector<ByteString>& encoded) {
    for (int rank = 0; rank < team_.size(); ++rank) {
      const std::optional<Proposal> proposal = Proposal::decode(encoded[rank]);
      if (!proposal || proposal->flavor != request_.flavor) {
        return fail(Code::flavor, "rank {} is not creating the same flavour of window", rank);
      }
      proposals_.push_back(*proposal);
    }
    return {};
  }

  Result<std::vector<int>> find_block_members() const {
    const bool shared = request_.flavor == Flavor::shared;
    std::vector<int> members;
    for (int rank = 0; rank < team_.size(); ++rank) {
      if (shared && team_.peer(rank).address.node != team_.peer(0).address.node) {
        return fail(Code::flavor,
                    "a shared window needs all its ranks on one node, but ranks 0 and {} are on "
                    "two; split the ranks by node first",
                    rank);
      }
      if (shared || team_.memory_domain(rank) == team_.memory_domain(team_.rank())) {
        members.push_back(rank);
      }
    }
    return members;
  }

  // Returns whether some memory that should be mappable is not.
  bool describe_targets() {
    for (int rank = 0; rank < team_.size(); ++rank) {
      made_.targets[rank].bytes = proposals_[rank].bytes;
      made_.targets[rank].unit = proposals_[rank].unit;
    }
    bool fell_back = false;
    for (std::size_t index = 0; index < made_.block->members().size(); ++index) {
      fell_back |= !describe_member(index);
    }
    return fell_back;
  }

  bool describe_member(std::size_t index) {
    const NodeBlock& block = *made_.block;
    const int rank = block.members()[index].rank;
    const Proposal& proposal = proposals_[rank];
    Target& target = made_.targets[rank];
    made_.targets.set_control(rank, block.control(index));
    target.mapper = team_.mapper_of(rank);
    if (allocates(request_.flavor)) {
      target.mapped = block.segment(index);
      target.stripes = block.stripes(index);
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
      target.direct_bytes = target.bytes;
    }
    return true;
  }

  // From here on messages may arrive: a peer can finish its creation before this rank does.
  Result<ByteString> open_for_access(NodeBlock block) {
    made_.block = services_.stripes.add(std::move(block));
    const bool fell_back = describe_targets();
    const Target& own = made_.targets[team_.rank()];
    own.control->pid = ::getpid();
    const MappedMemory memory{
        own.mapped, own.stripes.table != nullptr ? StripeRange{own.stripes} : StripeRange{.end = 0},
        &services_.stripes};
    made_.local =
        std::make_unique<LocalTarget>(team_.progress(), services_.responder, team_.context(),
                                      ServedWindow{.rank = team_.rank(),
                                                   .members = team_.peers(),
                                                   .memory = memory,
                                                   .bytes = own.bytes,
                                                   .dynamic = request_.flavor == Flavor::dynamic,
                                                   .block = made_.block.get(),
                                                   .control = own.control,
                                                   .process_stripes = process_stripes_});

    WireWriter writer;
    writer.put_flag(fell_back).put(address_of(own.mapped));
    if (needs_messages()) {
      PLUMB_TRY(made_.local->use_messages());
      // To a fabric, a null address may mean that it should allocate.
      if (own.bytes != 0 && own.mapped != nullptr) register_memory(writer);
    }
    return writer.take();
  }

  bool needs_messages() const {
    if (team_.size() == 1) return false;
    if (!made_.block->has_every_rank() || request_.flavor == Flavor::dynamic) return true;
    return request_.flavor == Flavor::created &&
           std::any_of(proposals_.begin(), proposals_.end(), [](const Proposal& proposal) {
             return proposal.bytes != 0 && !proposal.chunk;
           });
  }

  // Memory that a fabric refuses to register is still reached by messages.
  void register_memory(WireWriter& keys) const {
    TransportSet tried;
    for (const Peer* peer : team_.peers()) {
      const std::optional<TransportId> copier = peer->copier;
      if (!copier || tried[index_of(*copier)]) continue;
      tried.set(index_of(*copier));
      if (!team_.engine().abilities(copier).needs_registration) continue;
      const Result<ByteString> key = made_.local->register_memory(*copier);
      if (key.ok()) keys.put(*copier).put_bytes(*key);
    }
  }

  Status read_accesses(const std::vector<ByteString>& accesses) {
    bool any_fell_back = false;
    for (int rank = 0; rank < team_.size(); ++rank) {
      WireReader reader(accesses[rank]);
      Target& target = made_.targets[rank];
      any_fell_back |= reader.get_flag();
      target.address = reader.get<std::uint64_t>();
      const std::optional<TransportId> copier = team_.peer(rank).copier;
      if (!copier) continue;
      target.copyable = !team_.engine().abilities(copier).needs_registration;
      while (reader.ok() && !reader.finished()) {
        const auto transport = reader.get<TransportId>();
        const ConstBytes key = reader.get_bytes();
        if (transport != *copier) continue;
        made_.targets.set_copy_key(rank, key);
        target.copyable = true;
      }
    }
    return any_fell_back ? team_.agree(made_.local->use_messages()) : Status();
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
  std::vector<Proposal> proposals_;
  WindowResources made_;
};

}  // namespace

Result<WindowResources> build_window(WindowServices& services, Team& team,
                                     const WindowRequest& request) {
  return WindowBuilder(services, team, request).build();
}

}  // namespace plumb::core
