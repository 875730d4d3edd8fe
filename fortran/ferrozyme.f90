! Derivatives of a procedure of a real vector, with no markers or shadows. See docs/module.md.
!
! Programs need only the .mod files. The plugin holds this file's compiled code, and puts a copy of it, made for the
! user's procedure, in place of each call (src/hooks/drivers.rs). So this file's object is never linked.
!
! The kinds are not those of iso_fortran_env, of which flang would warn in each program built with -fdefault-real-8.

! Hooks that return a real, which those of the module `enzyme` cannot.
module ferrozyme_hooks
  use, intrinsic :: iso_c_binding, only: c_float, c_double
  implicit none
  real(c_float), external :: single__enzyme_autodiff, single__enzyme_fwddiff
  real(c_double), external :: double__enzyme_autodiff, double__enzyme_fwddiff
end module ferrozyme_hooks

module ferrozyme_real32
  use, intrinsic :: iso_c_binding, only: wp => c_float, int64 => c_int64_t
  use ferrozyme_hooks, only: reverse_hook => single__enzyme_autodiff, forward_hook => single__enzyme_fwddiff
  include 'drivers.inc'
end module ferrozyme_real32

module ferrozyme_real64
  use, intrinsic :: iso_c_binding, only: wp => c_double, int64 => c_int64_t
  use ferrozyme_hooks, only: reverse_hook => double__enzyme_autodiff, forward_hook => double__enzyme_fwddiff
  include 'drivers.inc'
end module ferrozyme_real64

module ferrozyme
  use ferrozyme_real32
  use ferrozyme_real64
  implicit none
end module ferrozyme
