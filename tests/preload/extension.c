// Loads only if the system's libstdc++ has not taken the place of newer_runtime.c.
int only_in_newer_runtime(void);

int extension(void) { return only_in_newer_runtime(); }
