#include "tools/plumbrun/binding.hpp"

namespace plumb::run {

core::Result<std::vector<Processors>> plan_binding(BindTo bind_to, int ranks) {
  if (bind_to == BindTo::automatic || bind_to == BindTo::none) {
    return std::vector<Processors>(static_cast<std::size_t>(ranks));
  }
  return core::fail(core::Code::argument,
                    "--bind-to needs hwloc, which this plumbrun was built without; drop the "
                    "option, or rebuild with libhwloc-dev");
}

}  // namespace plumb::run
