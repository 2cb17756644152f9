#include "diagnosis/observers.hpp"

#include "base/settings.hpp"
#include "diagnosis/auditor.hpp"

namespace plumb::core {

std::unique_ptr<Observer> make_observer(const Team& /*team*/) {
  return settings()->audit ? std::make_unique<Auditor>() : nullptr;
}

}  // namespace plumb::core
