! Guards that would stop the program, but do not fire.
#include "../../support/check.inc"

module kernels
  implicit none
contains
  real(8) function checked_log(a)
    real(8) :: a
    if (a <= 0) error stop 'not positive'
    checked_log = log(a)
  end function

  subroutine guarded(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i
    if (m > n) stop 2
    do i = 1, m
      y(i) = y(i)*checked_log(x(i))
      if (y(i) > 100) then
        print *, 'diverged at', i, y(i)
        stop
      end if
    end do
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  CHECK(guarded)
  print '(a)', 'PASS'
end program
