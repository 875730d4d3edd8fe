! Fortran passes integers by reference, so they take a shadow unless marked; constants stay untouched.
#include "../../support/check.inc"

module kernels
  implicit none
contains
  subroutine weigh(n, w, x, y)
    integer :: n, i
    real(8) :: w(n), x(n), y
    y = 0
    do i = 1, n
      y = y + w(i)*x(i)**2
    end do
  end subroutine

  subroutine check_activities
    use checking
    integer :: n, dn
    real(8) :: w(2), dw(2), x(2), dx(2), y, dy
    n = 2; dn = 0; w = [2, 3]; x = [5, 7]; dw = 1; dx = 0; dy = 1
    call enzyme_autodiff(weigh, n, dn, w, dw, x, dx, y, dy)
    call expect('unmarked', [dw, dx, y, dy], [26d0, 50d0, 20d0, 42d0, 197d0, 0d0])
    dx = 1; dy = 2
    call enzyme_autodiff(weigh, enzyme_dup, n, dn, enzyme_const, w, x, dx, enzyme_dupnoneed, y, dy)
    call expect('constant weights', [w, dx, dy], [2d0, 3d0, 41d0, 85d0, 0d0])
    dx = [1, 0]; dy = 99
    call enzyme_fwddiff(weigh, enzyme_const, 2, enzyme_const, [2d0, 3d0], x, dx, y, dy)
    call expect('literal constants', [dx, y, dy], [1d0, 0d0, 197d0, 20d0])
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  call check_activities
  print '(a)', 'PASS'
end program
