! Computed goto, arithmetic if, select case and alternate returns.
#include "../../support/check.inc"

module kernels
  implicit none
contains
  subroutine computed_goto(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i
    real(8) :: s
    s = x(1)
    i = 0
    10 i = i + 1
    if (i > m) return
    goto (20, 30, 40), mod(i, 4)
    20 s = s*x(i)
    30 s = cos(s) + x(i + 1)
    if (x(i) - 0.5d0) 40, 10, 50
    40 y(i) = y(i)*s
    goto 10
    50 y(i) = s*s
    goto 10
  end subroutine

  subroutine shrink(a, b, *)
    real(8) :: a, b
    a = a*b
    if (b > 0.5d0) return 1
    a = sin(a)
  end subroutine

  subroutine alternate_return(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i
    do i = 1, m
      call shrink(y(i), x(i), *10)
      select case (mod(i, 6))
      case (:1)
        y(i) = y(i)**2
      case (2, 4)
        y(i) = x(i)/(1 + y(i))
      end select
      10 continue
    end do
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  CHECK(computed_goto)
  CHECK(alternate_return)
  print '(a)', 'PASS'
end program
