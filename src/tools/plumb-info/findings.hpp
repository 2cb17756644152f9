#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "transports/transport.hpp"

// What plumb-info finds out. The names of the fields are the keys of its JSON.

namespace plumb::info {

struct BuildFinding {
  std::string type;
  std::string compiler;
  std::string sanitizers;
  std::vector<std::string> mpi_adapters;
};

struct MachineFinding {
  std::string vector_instructions;
  std::string byte_order;
  std::uint64_t page_size = 0;
  std::uint64_t default_alignment = 0;
  bool rdma_hardware = false;
};

struct TransportFinding {
  std::string name;
  bool usable = false;
  std::vector<std::string> abilities;
  std::string problem;  // Why it is not usable, with the remedy.
};

struct ElementFinding {
  std::string name;
  std::uint64_t size = 0;
  std::uint64_t alignment = 0;
};

struct SettingFinding {
  std::string variable;
  std::string key;
  std::string value;
  std::string source;  // "default" or "environment".
  std::string meaning;
  std::string allowed;
};

// What one rank runs on between nodes.
struct NetworkFinding {
  std::string transport;
  std::string library;
  std::string provider;
  std::string nic;
  std::string problem;  // Why it did not start.
  bool operator==(const NetworkFinding&) const = default;
};

inline constexpr std::int64_t kUnlimited = -1;

struct RankFinding {
  int rank = 0;
  std::int64_t memory_lock_limit = 0;  // In bytes, or kUnlimited.
  std::vector<NetworkFinding> networks;
};

struct NodeFinding {
  std::string host;
  bool rdma_hardware = false;
  std::vector<RankFinding> ranks;
};

// One rank's way to another.
struct LinkFinding {
  int from = 0;
  int to = 0;
  std::vector<std::string> transports;  // Those that join the two.
  std::vector<std::string> used;        // Those that carried the trial.
  bool works = false;
};

struct Findings {
  std::string version;
  BuildFinding build;
  MachineFinding machine;
  std::vector<TransportFinding> transports;
  std::vector<ElementFinding> elements;
  std::vector<SettingFinding> settings;
  std::vector<NodeFinding> nodes;
  std::vector<LinkFinding> links;     // Empty in a job of one rank.
  std::vector<std::string> problems;  // What would stop a program here.
};

// All but the nodes and the links.
Findings survey_this_process(core::Scope scope);

// The text report. Each part is printed as soon as it is known, since the next step may hang.
void print_survey(const Findings& findings);
void print_nodes(const std::vector<NodeFinding>& nodes);
void print_outcome(const Findings& findings);

}  // namespace plumb::info
