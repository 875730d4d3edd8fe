// Each malformed registration gets a message of its own.
// routes: plugin-O0 plugin-O2 opt-O0 lto-O0
// error: `__enzyme_register_gradient_short`: entry 3 must be a procedure
// error: `__enzyme_register_gradient_number`: entry 1 must be a procedure
// error: `__enzyme_register_derivative_data`: entry 2 must be a procedure
// error: `__enzyme_register_splitderivative_null`: entry 1 must be a procedure
// error: `__enzyme_function_like_data`: entry 1 must be a procedure
// error: `__enzyme_function_like_nameless`: entry 2 must be the name of a mathematical function
// error: `__enzyme_function_like_unknown`: `gudermann` is not a mathematical function with a known derivative
// error: `__enzyme_inactivefn_null`: entry 1 must be a procedure or the address of a global
// error: `__enzyme_nofree_data`: entry 1 must be a procedure
// error: `__enzyme_allocation_like_short`: entry 4 must be a procedure
// error: `__enzyme_allocation_like_real`: entry 1 must be a function that returns a pointer
// error: `__enzyme_allocation_like_size`: entry 2 must be the position
// error: `__enzyme_allocation_like_text`: entry 3 must name an argument of the allocator
// error: the attribute on `annotated`: `cube` is not a mathematical function
double data;
double square(double x) { return x * x; }
void *take(long bytes) { return 0; }
void give(void *block) {}
__attribute__((annotate("enzyme_function_like=cube"))) double annotated(double x) { return x; }

void *__enzyme_register_gradient_short[] = {square, square};
int __enzyme_register_gradient_number = 3;
void *__enzyme_register_derivative_data[] = {square, &data};
void *__enzyme_register_splitderivative_null[3];
void *__enzyme_function_like_data[] = {&data, "sin"};
void *__enzyme_function_like_nameless = square;
void *__enzyme_function_like_unknown[] = {square, "gudermann"};
void *__enzyme_inactivefn_null;
void *__enzyme_nofree_data = &data;
void *__enzyme_allocation_like_short[] = {take, 0};
void *__enzyme_allocation_like_real[] = {square, 0, "-1", give};
void *__enzyme_allocation_like_size[] = {take, (void *)4, "-1", give};
void *__enzyme_allocation_like_text[] = {take, 0, "0", give};
int main(void) {}
