! Rules for Fortran functions and array routines, with tapes, values and constant arguments.
! routes: plugin-O0 plugin-O2 opt-O0 lto-O2
#include "../../support/check.inc"
module rules
  use, intrinsic :: iso_c_binding
  implicit none
  type, bind(C) :: dual
    real(c_double) :: value, tangent
  end type
  type :: squares_rule
    procedure(squares), pointer, nopass :: primal => squares
    procedure(squares_first), pointer, nopass :: first => squares_first
    procedure(squares_second), pointer, nopass :: second => squares_second
  end type
  type :: soft_reverse
    procedure(soft), pointer, nopass :: primal => soft
    procedure(soft_first), pointer, nopass :: first => soft_first
    procedure(soft_second), pointer, nopass :: second => soft_second
  end type
  type :: soft_forward
    procedure(soft), pointer, nopass :: primal => soft
    procedure(soft_tangent), pointer, nopass :: tangent => soft_tangent
  end type
  type(squares_rule) :: a__enzyme_register_gradient
  type(soft_reverse) :: b__enzyme_register_gradient
  type(soft_forward) :: c__enzyme_register_derivative
  procedure(frozen), pointer :: d__enzyme_inactivefn => frozen
  procedure(reset), pointer :: e__enzyme_inactivefn => reset
contains
  subroutine squares(n, x)
    integer, intent(in) :: n
    real(8), intent(inout) :: x(n)
    x = x*x
  end subroutine
  type(c_ptr) function squares_first(n, dn, x, dx)
    integer :: n, dn
    real(8) :: x(n), dx(n)
    real(8), pointer :: old(:)
    allocate (old, source=x)
    squares_first = c_loc(old)
    call squares(n, x)
  end function
  subroutine squares_second(n, dn, x, dx, tape)
    integer :: n, dn
    real(8) :: x(n), dx(n)
    type(c_ptr), value :: tape
    real(8), pointer :: old(:)
    call c_f_pointer(tape, old, [n])
    dx = 5*old*dx
    deallocate (old)
  end subroutine

  real(8) function soft(x, k)
    real(8), value :: x
    real(8), intent(in) :: k
    soft = k*x
  end function
  real(8) function soft_first(x, k, dk)
    real(8), value :: x
    real(8) :: k, dk
    soft_first = k*x
  end function
  real(8) function soft_second(x, k, dk, seed)
    real(8), value :: x, seed
    real(8) :: k, dk
    dk = dk + x*seed
    soft_second = 7*k*seed
  end function
  type(dual) function soft_tangent(x, dx, k, dk) bind(C)
    real(c_double), value :: x, dx
    real(c_double) :: k, dk
    soft_tangent = dual(k*x, 9*k*dx + x*dk)
  end function

  real(8) function frozen(x)
    real(8), intent(in) :: x(:)
    frozen = sum(x**2)
  end function

  subroutine reset(x)
    real(8), intent(inout) :: x(:)
    x = 2*x
  end subroutine
  subroutine restarted(x)
    real(8) :: x(2)
    call reset(x(2:))
    x = x(1)*x
  end subroutine

  subroutine steps(n, x)
    integer, intent(in) :: n
    real(8), intent(inout) :: x(n)
    integer :: i
    do i = 1, n
      call squares(i, x)
    end do
  end subroutine
  subroutine mixed(x, k, y)
    real(8) :: x(2), k, y
    y = soft(x(1), k) + soft(x(1), 2d0) + frozen(x)*x(2)
  end subroutine
end module

program main
  use checking
  use rules
  implicit none
  real(8) :: x(2), dx(2), k, y, dy
  x = [2, 3]; dx = 1
  call enzyme_autodiff(steps, enzyme_const, 2, x, dx)
  call expect('tapes', [x, dx], [16d0, 9d0, 200d0, 15d0])
  x = [2, 3]; dx = 0; k = 3; dy = 1
  call enzyme_autodiff(mixed, x, dx, enzyme_const, k, y, dy)
  call expect('reverse', [dx, k, y], [35d0, 13d0, 3d0, 49d0])
  dx = 1
  call enzyme_fwddiff(mixed, x, dx, enzyme_const, k, y, dy)
  call expect('forward', [dy], [58d0])
  dx = 1
  call enzyme_autodiff(restarted, x, dx)
  call expect('overwritten by an inactive procedure', [x, dx], [4d0, 12d0, 10d0, 0d0])
  print '(a)', 'PASS'
end program
