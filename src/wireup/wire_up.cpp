#include "wireup/wire_up.hpp"

#include <algorithm>

#include "base/report.hpp"
#include "bootstrap/protocols.hpp"
#include "memory/file_key.hpp"
#include "wireup/identity.hpp"
#include "wireup/link_chooser.hpp"
#include "wireup/roll_call.hpp"
#include "wireup/share.hpp"

namespace plumb::core {
namespace {

// Makes the address book of ranks that are new to each other. The node's transports come first.
// Only if they leave some pair apart do the last three steps start the network's, so a one-node job
// has no socket and loads no fabric.
//
//   step                       read by
//   addresses on the node      the rank's neighbours
//   domains                    all, a few bytes
//   addresses on the network   each domain's leader, who writes the table
//   the table's file           the leader's domain, which maps it
//   verdict                    all, one byte
//
// A rank with a setback gives nothing to a step that few read, and tells all at the next.
class AddressExchange {
 public:
  AddressExchange(Progress& progress, Exchange& exchange, LinkChooser& chooser, RankList neighbours)
      : progress_(progress),
        exchange_(exchange),
        chooser_(chooser),
        rank_(exchange.rank()),
        neighbours_(std::move(neighbours)),
        links_(exchange.size()) {}

  Result<std::shared_ptr<const AddressBook>> run() {
    PLUMB_TRY(meet_neighbours());
    PLUMB_LET(needs_network, find_domains());
    PLUMB_LET(table, needs_network ? meet_everybody() : table_of_neighbours());
    if (!chooser_.notice().empty() && rank_ == 0) warn_once(chooser_.notice());
    return std::make_shared<const AddressBook>(
        AddressBook{id_, std::move(table), rank_, std::move(links_)});
  }

 private:
  void note(const Status& failure, bool second_hand = false) {
    setback_.note({failure, second_hand});
  }

  template <class Take>
  Status gather(ByteString mine, const Exchange::Wanted& wanted, Take take) {
    note(check_contribution(rank_, mine.size()));
    if (!setback_.failure.ok()) mine.clear();
    return exchange_.gather(mine, wanted, [&](int rank, ConstBytes bytes) {
      if (bytes.empty()) return note(fail(Code::unreachable, "rank {} has failed", rank), true);
      note(take(rank, bytes));
    });
  }

  template <class Take>
  Status gather_addresses(const Exchange::Wanted& wanted, Take take) {
    return gather(encode(chooser_.address()), wanted, [&](int rank, ConstBytes bytes) {
      Result<EndpointAddress> address = decode_address(bytes);
      if (!address.ok()) return address.status().within(fmt::format("address of rank {}", rank));
      return take(rank, std::move(*address));
    });
  }

  // Each rank also reads rank 0's address, to compare how they store data.
  Status meet_neighbours() {
    if (exchange_.size() > 1) chooser_.offer_node_transports();
    progress_.note_ranks_on_node(neighbours_.size());
    const EndpointAddress& own = chooser_.address();
    return gather_addresses(
        [this](int rank) { return rank == 0 || neighbours_.place_of(rank); },
        [&](int rank, EndpointAddress address) -> Status {
          if (rank == 0) {
            PLUMB_TRY(check_compatible(address.representation, 0, own.representation, rank_));
          }
          if (address.node != own.node) return {};
          if (rank != rank_) chooser_.choose_on_node(address, links_[rank]);
          on_node_.push_back(std::move(address));
          return {};
        });
  }

  // Each rank names the lowest whose memory it can map. Returns whether any needs the network.
  Result<bool> find_domains() {
    int leader = rank_;
    bool needs_network = false;
    for (int rank = 0; rank < exchange_.size(); ++rank) {
      if (links_[rank].messenger()) leader = std::min(leader, rank);
      needs_network |= rank != rank_ && !links_[rank].messenger();
    }
    const ByteString mine =
        WireWriter().put(rank_ - leader).put_flag(needs_network).put(random_identifier()).take();
    domains_.resize(exchange_.size());
    PLUMB_TRY(share(exchange_, setback_, mine, [&](int rank, ConstBytes bytes) {
      WireReader reader(bytes);
      const int distance = reader.get<int>();
      // Probes may succeed one way only; a rank whose leader follows another stays alone.
      const bool follows =
          distance > 0 && distance <= rank && domains_[rank - distance] == rank - distance;
      domains_[rank] = follows ? rank - distance : rank;
      some_domain_is_shared_ |= follows;
      leads_others_ |= follows && domains_[rank] == rank_;
      needs_network |= reader.get_flag();
      if (rank == 0) id_ = reader.get<std::uint64_t>();
    }));
    return needs_network;
  }

  Result<AddressTable> table_of_neighbours() {
    AddressTable::Writer writer;
    for (int rank = 0; rank < exchange_.size(); ++rank) writer.add(on_node_[rank], domains_[rank]);
    return AddressTable(writer.finish());
  }

  Result<AddressTable> meet_everybody() {
    chooser_.offer_network_transports(neighbours_.size() < exchange_.size() ? Scope::network
                                                                            : Scope::node);
    PLUMB_LET(image, write_table());
    PLUMB_LET(table, distribute(std::move(image)));
    if (setback_.failure.ok()) choose_network_links(table);
    PLUMB_TRY(share(exchange_, setback_, {}, [](int /*rank*/, ConstBytes /*bytes*/) {}));
    return std::move(table);
  }

  // Of no entries, but on a leader.
  Result<ByteString> write_table() {
    AddressTable::Writer writer;
    PLUMB_TRY(gather_addresses([this](int /*rank*/) { return domains_[rank_] == rank_; },
                               [&](int rank, EndpointAddress address) {
                                 writer.add(std::move(address), domains_[rank]);
                                 return Status();
                               }));
    return writer.finish();
  }

  Result<AddressTable> distribute(ByteString image) {
    if (!some_domain_is_shared_) return AddressTable(std::move(image));
    Mapping shared;
    if (leads_others_) note(publish(image, shared));
    WireWriter key;
    put_file_key(key, file_.key());
    const auto is_own_leader = [this](int rank) {
      return rank != rank_ && rank == domains_[rank_];
    };
    PLUMB_TRY(gather(key.take(), is_own_leader, [&](int /*rank*/, ConstBytes bytes) -> Status {
      WireReader reader(bytes);
      PLUMB_LET(file, SharedFile::open(get_file_key(reader)));
      PLUMB_LET(mapping, file.map(0, file.size(), {}));
      shared = std::move(mapping);
      return {};
    }));
    if (shared.data() == nullptr) return AddressTable(std::move(image));
    return AddressTable(std::move(shared));
  }

  Status publish(ConstBytes image, Mapping& shared) {
    PLUMB_LET(file, SharedFile::create("addresses", image.size()));
    PLUMB_LET(mapping, file.map(0, image.size(), {}));
    std::copy(image.begin(), image.end(), mapping.data());
    shared = std::move(mapping);
    file_ = std::move(file);
    return {};
  }

  // For every peer now, so that one that cannot be reached fails the start and not a later call.
  void choose_network_links(const AddressTable& table) {
    for (int rank = 0; rank < exchange_.size(); ++rank) {
      if (rank == rank_ || links_[rank].messenger()) continue;
      const EndpointAddress peer = table.address(rank);
      chooser_.choose_on_network(peer, links_[rank]);
      if (links_[rank].messenger()) continue;
      const bool is_at_fault = chooser_.is_at_fault(peer);
      if (is_at_fault || setback_.failure.ok())
        note(chooser_.unreachable(peer, rank), !is_at_fault);
      if (is_at_fault) return;
    }
  }

  Progress& progress_;
  Exchange& exchange_;
  LinkChooser& chooser_;
  int rank_;
  RankList neighbours_;
  Setback setback_;

  std::vector<EndpointAddress> on_node_;
  std::vector<Links> links_;
  std::vector<int> domains_;  // Each rank's leader.
  bool some_domain_is_shared_ = false;
  bool leads_others_ = false;
  std::uint64_t id_ = 0;
  SharedFile file_;  // Open until the domain has mapped it.
};

}  // namespace

Result<std::shared_ptr<const Roster>> wire_up(Progress& progress, Exchange& exchange,
                                              const Status& refusal) {
  Engine& engine = progress.engine();
  LinkChooser chooser(progress);
  PLUMB_LET(roll, call_roll(progress, exchange, node_digest(chooser.address().node), refusal));
  std::shared_ptr<const Roster> roster = std::move(roll.known);
  if (roster == nullptr) {
    PLUMB_LET(book, AddressExchange(progress, exchange, chooser, std::move(roll.neighbours)).run());
    roster = std::make_shared<const Roster>(book->id, book, RankList::first(exchange.size()));
    const EngineLock lock = engine.lock();
    engine.add_book(std::move(book));
  }
  const EngineLock lock = engine.lock();
  engine.directory().add(roster);
  return roster;
}

}  // namespace plumb::core
