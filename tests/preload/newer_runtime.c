// Built as libstdc++.so.6 in a folder of its own, as a conda environment has one.
int only_in_newer_runtime(void) { return 0; }
