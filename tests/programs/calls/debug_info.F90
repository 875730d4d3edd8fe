! Calls, loops and local arrays with debug information.
! flags: -g
#include "../../support/check.inc"

module kernels
  implicit none
contains
  real(8) function response(a, b)
    real(8) :: a, b
    response = merge(a*sin(b), b/a, a < b)
  end function

  subroutine traced(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8) :: work(n)
    integer :: i, step
    do step = 1, 2
      do i = 1, m
        work(i) = response(x(i), y(i))
      end do
      do i = 1, m
        y(i) = cos(work(m + 1 - i))
      end do
    end do
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  CHECK(traced)
  print '(a)', 'PASS'
end program
