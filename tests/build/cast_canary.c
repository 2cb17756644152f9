// Must not compile: the cast raises the alignment that the pointer claims.
double first_double(char* bytes) { return *(double*)bytes; }
