#include "bootstrap/marks.hpp"
#include "bootstrap/protocols.hpp"

namespace plumb::core {

Result<std::unique_ptr<Exchange>> connect_by_pmix() {
  return fail(Code::unreachable,
              "the launcher speaks PMIx, which this plumb was built without; rebuild it with "
              "PMIx's headers (libpmix-dev), or start with plumbrun, MPICH's mpiexec or "
              "`srun --mpi=pmi2`");
}

std::unique_ptr<Marks> mark_in_pmix(void* /*library*/, RankMark /*own*/) { return nullptr; }

}  // namespace plumb::core
