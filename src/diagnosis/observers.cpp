#include "diagnosis/observers.hpp"

#include <vector>

#include "base/settings.hpp"
#include "diagnosis/auditor.hpp"
#include "diagnosis/check/checker.hpp"
#include "diagnosis/hang/hang_reporter.hpp"
#include "diagnosis/profile/profiler.hpp"

namespace plumb::core {
namespace {

// Several tools on one window. They nest: the first sees a call begin first, and end last.
class ObserverChain final : public Observer {
 public:
  explicit ObserverChain(std::vector<std::unique_ptr<Observer>> tools) : tools_(std::move(tools)) {}

  Status opened(const ObservedWindow& window) override {
    for (const auto& tool : tools_) PLUMB_TRY(tool->opened(window));
    return {};
  }
  void begins(const ObservedOperation& call) override { show_beginning(call); }
  void begins(const Synchronization& call) override { show_beginning(call); }
  void saw(const ObservedOperation& call, const Status& outcome) override { show(call, outcome); }
  void saw(const Synchronization& call, const Status& outcome) override { show(call, outcome); }
  void saw(Violation violation) override { show(violation); }
  void saw_peer_memory_exposed() override {
    for (const auto& tool : tools_) tool->saw_peer_memory_exposed();
  }

 private:
  void show_beginning(const auto& call) {
    for (const auto& tool : tools_) tool->begins(call);
  }
  void show(const auto&... event) {
    for (auto tool = tools_.rbegin(); tool != tools_.rend(); ++tool) (*tool)->saw(event...);
  }

  std::vector<std::unique_ptr<Observer>> tools_;
};

}  // namespace

// The profiler is innermost, so that its times leave the other tools out.
std::unique_ptr<Observer> make_observer(const Team& team) {
  const Settings& wanted = *settings();
  std::vector<std::unique_ptr<Observer>> tools;
  if (wanted.hang_report) tools.push_back(make_hang_reporter(team));
  if (wanted.audit) tools.push_back(std::make_unique<Auditor>());
  if (wanted.check) tools.push_back(make_checker(team));
  if (wanted.profile) tools.push_back(make_profiler(team));
  if (tools.size() > 1) return std::make_unique<ObserverChain>(std::move(tools));
  return tools.empty() ? nullptr : std::move(tools.front());
}

}  // namespace plumb::core
