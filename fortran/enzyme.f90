! The Fortran interface. Programs need only the two .mod files: every hook call is replaced at
! compile time, and its markers go with it, so this file's object is never linked.

! The hooks are recognised by their linker names, and a Fortran name cannot start with "_".
module enzyme_function_hooks
  implicit none
  private
  public :: f__enzyme_autodiff, f__enzyme_fwddiff, f__enzyme_function_like
  public :: f__enzyme_augmentfwd, f__enzyme_reverse, f__enzyme_fwdsplit

  ! Implicit interfaces, so that one name takes any list of arguments.
  external :: f__enzyme_autodiff, f__enzyme_fwddiff, f__enzyme_function_like
  external :: f__enzyme_augmentfwd, f__enzyme_reverse, f__enzyme_fwdsplit
end module enzyme_function_hooks

module enzyme
  use, intrinsic :: iso_c_binding, only: c_int
  use enzyme_function_hooks, only: enzyme_autodiff => f__enzyme_autodiff, &
    enzyme_fwddiff => f__enzyme_fwddiff, enzyme_function_like => f__enzyme_function_like, &
    enzyme_augmentfwd => f__enzyme_augmentfwd, enzyme_reverse => f__enzyme_reverse, &
    enzyme_fwdsplit => f__enzyme_fwdsplit
  implicit none
  private
  public :: enzyme_autodiff, enzyme_fwddiff, enzyme_function_like
  public :: enzyme_augmentfwd, enzyme_reverse, enzyme_fwdsplit

  ! Variables and not parameters: a marker is recognised by its symbol, not by its value.
  integer(c_int), public, bind(C) :: enzyme_const, enzyme_dup, enzyme_dupnoneed, enzyme_out
  integer(c_int), public, bind(C) :: enzyme_scalar, enzyme_width, enzyme_vector, enzyme_buffer
  integer(c_int), public, bind(C) :: enzyme_dupv, enzyme_dupnoneedv, enzyme_byref, enzyme_interleave
  integer(c_int), public, bind(C) :: enzyme_primal_return, enzyme_noret
  integer(c_int), public, bind(C) :: enzyme_const_return, enzyme_active_return, enzyme_dup_return
  integer(c_int), public, bind(C) :: enzyme_tape, enzyme_allocated, enzyme_nofree, enzyme_not_overwritten
  integer(c_int), public, bind(C) :: enzyme_runtime_activity, enzyme_strong_zero, enzyme_budget
end module enzyme
