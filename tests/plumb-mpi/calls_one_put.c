int one_put(void);

int main(void) { return one_put(); }
