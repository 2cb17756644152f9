#include <unistd.h>

#include <algorithm>

#include "memory/heap.hpp"
#include "window/offer.hpp"
#include "window/placement.hpp"
#include "window/window_state.hpp"

namespace plumb::core {
namespace {

bool allocates(Flavor flavor) { return flavor == Flavor::allocated || flavor == Flavor::shared; }

Status check_request(const WindowRequest& request) {
  if (request.displacement_unit < 1) {
    return fail(Code::displacement, "the displacement unit is {}; it must be at least 1",
                request.displacement_unit);
  }
  if (allocates(request.flavor)) return check_affordable(request.bytes);
  if (request.base == nullptr && request.bytes != 0) {
    return fail(Code::base, "the base of a window of {} bytes is NULL", request.bytes);
  }
  if (request.bytes > std::numeric_limits<std::int64_t>::max() ||
      request.bytes > ~address_of(request.base)) {
    return fail(Code::size, "{} bytes at {} are no range of memory", request.bytes, request.base);
  }
  return {};
}

}  // namespace

// The steps of creating a window. Each collective step carries any rank's failure to all, and all
// that a failed attempt made is owned by the Window, which is then dropped.
class Window::Builder {
 public:
  Builder(Window& window, const WindowRequest& request)
      : window_(window), state_(*window.state_), team_(state_.team), request_(request) {}

  Status build() {
    PLUMB_LET(offers, team_.share(make_offer()));
    PLUMB_TRY(read_offers(offers));
    const Status placed = place_memory();
    if (failed_everywhere_) return placed;
    PLUMB_LET(routes, team_.share(placed.ok() ? open_for_access() : placed));
    return read_routes(routes);
  }

 private:
  Result<ByteString> make_offer() {
    PLUMB_TRY(request_.refusal);
    PLUMB_LET(hints, parse_hints(request_.info));
    PLUMB_TRY(check_request(request_));
    Offer offer{.flavor = request_.flavor,
                .noncontiguous = hints.alloc_shared_noncontig,
                .bytes = request_.flavor == Flavor::dynamic ? 0 : request_.bytes,
                .unit = static_cast<std::uint64_t>(request_.displacement_unit),
                .required = hints.alignment,
                .preferred = hints.preferred_alignment,
                .address = address_of(request_.base),
                .chunk = {}};
    if (request_.flavor == Flavor::created && request_.bytes != 0) {
      PLUMB_TRY(check_asserted_alignment(hints, request_.base));
      offer.chunk = heap_chunk_of(request_.base, request_.bytes);
    }
    state_.hints = std::move(hints);
    return offer.encode();
  }

  // Has the same outcome on every rank.
  Status read_offers(const std::vector<ByteString>& encoded) {
    const bool shared = window_.flavor_ == Flavor::shared;
    for (int rank = 0; rank < team_.size(); ++rank) {
      const std::optional<Offer> offer = Offer::decode(encoded[rank]);
      if (!offer || offer->flavor != window_.flavor_) {
        return fail(Code::flavor, "rank {} is not creating the same flavour of window", rank);
      }
      offers_.push_back(*offer);
    }
    for (int rank = 0; rank < team_.size(); ++rank) {
      if (shared && team_.peer(rank).address.node != team_.peer(0).address.node) {
        return fail(Code::flavor,
                    "a shared window needs all its ranks on one node, but ranks 0 and {} are on "
                    "two; split the ranks by node first",
                    rank);
      }
      if (shared || team_.memory_domain(rank) == team_.memory_domain(team_.rank())) {
        state_.mapped_ranks.push_back(rank);
      }
    }
    contiguous_ = shared && !std::all_of(offers_.begin(), offers_.end(),
                                         [](const Offer& offer) { return offer.noncontiguous; });
    return {};
  }

  // Tries the preferred alignments, and less of them while address space is short.
  Status place_memory() {
    constexpr std::uint64_t kRetreat = 512;
    for (std::uint64_t cap = kMaxAlignment.bytes();; cap /= kRetreat) {
      const Alignment most = Alignment::found_in(std::max<std::uint64_t>(cap, 1));
      const bool can_retreat =
          allocates(window_.flavor_) &&
          std::any_of(offers_.begin(), offers_.end(), [most](const Offer& offer) {
            return std::min(offer.preferred, most) > offer.required;
          });
      failed_everywhere_ = false;
      Status status = map_memory(most);
      if (!can_retreat) return status;
      if (!failed_everywhere_) status = team_.agree(status);
      failed_everywhere_ = !status.ok();
      if (status.code() != Code::no_memory) return status;
      state_.memory = {};
    }
  }

  Status map_memory(Alignment most_preferred) {
    const std::vector<int>& group = state_.mapped_ranks;
    std::vector<SegmentWish> wishes(group.size());
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < group.size() && allocates(window_.flavor_); ++i) {
      const Offer& offer = offers_[group[i]];
      wishes[i] = {offer.bytes,
                   std::max(offer.required, std::min(offer.preferred, most_preferred))};
      total += offer.bytes;
    }
    const Placement placement = place_segments(wishes, contiguous_, offers_.size());

    const Result<std::vector<ByteString>> keys = team_.share(create_file(total, placement));
    failed_everywhere_ = !keys.ok();
    PLUMB_TRY(keys);
    PLUMB_LET(memory, map_file((*keys)[group.front()], placement));
    state_.memory = std::move(memory);

    std::byte* const base = state_.memory.data();
    for (std::size_t i = 0; i < group.size(); ++i) {
      Target& target = window_.targets_[group[i]];
      // Aligned: a mapping starts on a page, and the offset is a multiple of the line.
      target.control = static_cast<Control*>(
          static_cast<void*>(base + Placement::control_offset(i, offers_.size())));
      if (allocates(window_.flavor_)) target.mapped = base + placement.segment_offsets[i];
      if (group[i] == team_.rank()) granted_ = wishes[i].alignment;
    }
    if (std::ssize(group) == team_.size()) {
      state_.node_barrier = static_cast<NodeBarrier*>(static_cast<void*>(base));
    }
    return {};
  }

  // The first rank of each group makes the file, and keeps it open until all have mapped it.
  Result<ByteString> create_file(std::uint64_t data_bytes, const Placement& placement) {
    const std::vector<int>& group = state_.mapped_ranks;
    if (group.size() == 1 || group.front() != team_.rank()) return ByteString();
    PLUMB_TRY(check_affordable(data_bytes).within("the window's ranks on this node together"));
    PLUMB_LET(file, SharedFile::create("plumb-window", placement.bytes));
    file_ = std::move(file);
    return WireWriter().put(file_.key().pid).put(file_.key().fd).put(file_.key().inode).take();
  }

  Result<Mapping> map_file(ConstBytes key, const Placement& placement) {
    const std::vector<int>& group = state_.mapped_ranks;
    if (group.size() == 1) return Mapping::anonymous(placement.bytes, placement.alignment);
    if (group.front() == team_.rank()) return file_.map(0, placement.bytes, placement.alignment);
    WireReader reader(key);
    PLUMB_LET(file, SharedFile::open({reader.get<std::int32_t>(), reader.get<std::int32_t>(),
                                      reader.get<std::uint64_t>()}));
    return file.map(0, placement.bytes, placement.alignment);
  }

  // Returns whether some memory that should be mappable is not.
  bool describe_targets() {
    bool fell_back = false;
    for (int rank = 0; rank < team_.size(); ++rank) {
      const Offer& offer = offers_[rank];
      Target& target = window_.targets_[rank];
      target.bytes = offer.bytes;
      target.unit = offer.unit;
      if (rank == team_.rank()) {
        target.mapper = TransportId::self;
        if (window_.flavor_ == Flavor::created) target.mapped = pointer_to(offer.address);
      } else if (target.control != nullptr && offer.chunk) {
        target.mapped = state_.peer_heaps.map(*offer.chunk, offer.address, offer.bytes);
        fell_back |= target.mapped == nullptr;
      }
      if (target.mapped != nullptr && !state_.audited) target.direct_bytes = target.bytes;
    }
    return fell_back;
  }

  bool needs_messages() const {
    if (team_.size() == 1) return false;
    if (state_.node_barrier == nullptr || window_.flavor_ == Flavor::dynamic) return true;
    return window_.flavor_ == Flavor::created &&
           std::any_of(offers_.begin(), offers_.end(),
                       [](const Offer& offer) { return offer.bytes != 0 && !offer.chunk; });
  }

  Status use_messages(const Lock& lock) {
    PLUMB_TRY(state_.progress.start_agent(lock));
    if (!std::exchange(state_.uses_messages, true)) state_.progress.add_clients(1);
    return {};
  }

  // Memory that a fabric refuses to register is still reached by messages.
  void register_memory(Bytes memory, WireWriter& keys) {
    TransportSet tried;
    for (int rank = 0; rank < team_.size() && !memory.empty(); ++rank) {
      const std::optional<TransportId> copier = team_.peer(rank).copier;
      if (!copier || tried[index_of(*copier)]) continue;
      tried.set(index_of(*copier));
      Transport& transport = state_.engine.transport(*copier);
      if (!transport.abilities().needs_registration) continue;
      Result<std::unique_ptr<Registration>> exposure = transport.register_memory(memory);
      if (!exposure.ok()) continue;
      keys.put(*copier).put_bytes((*exposure)->key());
      state_.exposures.push_back(std::move(*exposure));
    }
  }

  // From here on messages may arrive: a peer can finish its creation before this rank does.
  Result<ByteString> open_for_access() {
    state_.audited = settings()->audit;
    const bool fell_back = describe_targets();
    const Target& own = window_.targets_[team_.rank()];
    own.control->pid = window_.pid_;
    settle_hints(own.mapped);

    const Lock lock = state_.engine.lock();
    ServedWindow& served = state_.served;
    served.rank = team_.rank();
    served.base = own.mapped;
    served.bytes = own.bytes;
    served.control = own.control;
    served.dynamic = window_.flavor_ == Flavor::dynamic;
    served.notices = {own.control->notices(), offers_.size()};
    state_.dispatcher.responder().add(team_.context(), served);

    WireWriter writer;
    writer.put_flag(fell_back).put(address_of(own.mapped));
    if (needs_messages()) {
      PLUMB_TRY(use_messages(lock));
      register_memory({own.mapped, own.bytes}, writer);
    }
    return writer.take();
  }

  // The hints report what is in force, which need not be what was asked.
  void settle_hints(const std::byte* base) {
    Hints& hints = state_.hints;
    const Alignment found = Alignment::found_in(address_of(base));
    hints.alignment = std::min(std::max(hints.alignment, granted_), found);
    hints.preferred_alignment = std::min(hints.preferred_alignment, granted_);
    if (window_.flavor_ == Flavor::shared) hints.alloc_shared_noncontig = !contiguous_;
    state_.may_bounce = hints.misaligned_atomics == MisalignedAtomics::bounce;
  }

  Status read_routes(const std::vector<ByteString>& routes) {
    bool any_fell_back = false;
    Lock lock = state_.engine.lock();
    for (int rank = 0; rank < team_.size(); ++rank) {
      WireReader reader(routes[rank]);
      Target& target = window_.targets_[rank];
      any_fell_back |= reader.get_flag();
      target.address = reader.get<std::uint64_t>();
      const std::optional<TransportId> copier = team_.peer(rank).copier;
      if (!copier) continue;
      target.copyable = !state_.engine.transport(*copier).abilities().needs_registration;
      while (reader.ok() && !reader.finished()) {
        const auto transport = reader.get<TransportId>();
        const ConstBytes key = reader.get_bytes();
        if (transport != *copier) continue;
        state_.copy_keys[rank].assign(key.begin(), key.end());
        target.copyable = true;
      }
    }
    if (!any_fell_back) return {};
    const Status status = use_messages(lock);
    lock.unlock();
    return team_.agree(status);
  }

  Window& window_;
  WindowState& state_;
  Team& team_;
  const WindowRequest& request_;
  std::vector<Offer> offers_;
  bool contiguous_ = false;
  bool failed_everywhere_ = false;
  SharedFile file_;
  Alignment granted_;
};

Result<std::unique_ptr<Window>> Window::create(Runtime& runtime, const std::shared_ptr<Team>& team,
                                               const WindowRequest& request) {
  std::unique_ptr<Window> window(new Window(runtime, team->duplicate(), request.flavor));
  PLUMB_TRY(Builder(*window, request).build());
  return window;
}

}  // namespace plumb::core
