! Recursive procedures with automatic arrays and arguments that trade places.
#include "../../support/check.inc"

module kernels
  implicit none
contains
  recursive real(8) function fold(n, u) result(s)
    integer :: n, i
    real(8) :: u(n), half(n/2)
    s = u(n)
    if (n == 1) return
    do i = 1, n/2
      half(i) = cos(u(i)*u(n + 1 - i))
    end do
    s = s*fold(n/2, half) + half(1)
  end function

  subroutine folded(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    y(1) = fold(n, x)*fold(m, y)
  end subroutine

  recursive subroutine trade(depth, n, u, v)
    integer :: depth, n, i
    real(8) :: u(n), v(n)
    if (depth == 0) return
    do i = 2, n
      v(i) = cos(v(i)*u(i - 1))
    end do
    call trade(depth - 1, n, v, u)
    u(1) = u(1)*v(n)
  end subroutine

  subroutine traded(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    call trade(5, m, x, y)
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  CHECK(folded)
  CHECK(traded)
  print '(a)', 'PASS'
end program
