! The call form of function_like, with wrong arguments.
! routes: plugin-O2 opt-O0
! error: it takes a function and a tag
! error: the first argument must be a function
! error: the second argument must be a variable that is bound to a name such as enzyme_math_sin
program main
  use enzyme
  real, external :: soft
  call enzyme_function_like(soft)
  call enzyme_function_like(1.0, enzyme_dup)
  call enzyme_function_like(soft, enzyme_dup)
end program
