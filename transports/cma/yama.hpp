#pragma once

namespace plumb::core {

// Where Yama lets only a process's ancestors attach to it, admits the descendants of this process's
// parent too, which are the job's ranks. Leaves in place what the host MPI, the program or a
// debugger is seen to have set.
void admit_siblings();

}  // namespace plumb::core
