! The Fortran interface. Programs need only the two .mod files: every hook call is replaced at
! compile time, and its markers go with it, so this file's object is never linked.

! The hooks are recognised by their linker names, and a Fortran name cannot start with "_".
module enzyme_function_hooks
  implicit none
  private
  public :: f__enzyme_autodiff, f__enzyme_fwddiff, f__enzyme_function_like

  ! Implicit interfaces, so that one name takes any list of arguments.
  external :: f__enzyme_autodiff, f__enzyme_fwddiff, f__enzyme_function_like
end module enzyme_function_hooks

module enzyme
  use, intrinsic :: iso_c_binding, only: c_int
  use enzyme_function_hooks, only: enzyme_autodiff => f__enzyme_autodiff, &
    enzyme_fwddiff => f__enzyme_fwddiff, enzyme_function_like => f__enzyme_function_like
  implicit none
  private
  public :: enzyme_autodiff, enzyme_fwddiff, enzyme_function_like

  ! Variables and not parameters: a marker is recognised by its symbol, not by its value.
  integer(c_int), public, bind(C) :: enzyme_const, enzyme_dup, enzyme_dupnoneed, enzyme_out
  integer(c_int), public, bind(C) :: enzyme_scalar, enzyme_width, enzyme_vector
end module enzyme
