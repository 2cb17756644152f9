// Stands for an MPI that is not installed. plumb-mpi reads only its file name and its symbols, to
// which choice_test.sh adds others as the linker's aliases.

// NOLINTBEGIN(readability-identifier-naming)
int MPI_Init(void) { return 0; }
int PMPI_Initialized(void) { return 0; }
int PMPI_Put(void) { return 0; }
// NOLINTEND(readability-identifier-naming)
