! Nested loops whose trip counts depend on the data.
#include "../../support/check.inc"

module kernels
  implicit none
contains
  subroutine newton(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i
    do i = 1, m
      do while (abs(y(i)**3 - x(i)) > 1d-14)
        y(i) = y(i) - (y(i)**3 - x(i))/(3*y(i)**2)
      end do
      x(i) = x(i)*y(i)
    end do
  end subroutine

  subroutine ragged(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i, k
    i = 0
    do
      i = i + 1
      k = i + 6
      do while (k /= 1)
        k = merge(k/2, 3*k + 1, mod(k, 2) == 0)
        y(i) = cos(y(i))*x(mod(k, n) + 1)
      end do
      if (i == m) exit
      y(i + 1) = y(i + 1)*y(i)
    end do
  end subroutine

  subroutine bound_overwritten(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i, j, counts(2)
    counts = 2
    do i = 1, m
      do j = 1, counts(1)
        y(i) = sin(y(i) + x(j))
      end do
      counts(1) = counts(2)
      counts(2) = int(6*x(i))
    end do
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  CHECK(newton)
  CHECK(ragged)
  CHECK(bound_overwritten)
  print '(a)', 'PASS'
end program
