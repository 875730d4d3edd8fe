! In-place recurrences whose old values are lost.
#include "../../support/check.inc"

module kernels
  implicit none
contains
  subroutine running_quotient(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i
    real(8) :: d
    d = y(1)
    do i = 1, n
      d = d/(x(i) + 0.55d0)
      y(2) = y(2)/(0.6d0 + x(i))
    end do
    y(1) = d
  end subroutine

  subroutine product_through_zero(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i
    real(8) :: factor
    do i = 1, m
      factor = x(i)
      if (i == 3) factor = 0
      y(1) = y(1)*factor + x(i + 1)
    end do
  end subroutine

  subroutine tridiagonal(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i
    x(1) = x(1) + 2
    do i = 2, m
      y(i) = y(i) - y(i - 1)/x(i - 1)
      x(i) = x(i) + 2 - 1/x(i - 1)
    end do
    do i = m - 1, 1, -1
      y(i) = (y(i) - y(i + 1))/x(i)
    end do
  end subroutine

  subroutine factorise(k, a)
    integer :: k, i, j, p
    real(8) :: a(k, k)
    do p = 1, k
      a(p, p) = a(p, p) + k
      do i = p + 1, k
        a(i, p) = a(i, p)/a(p, p)
        do j = p + 1, k
          a(i, j) = a(i, j) - a(i, p)*a(p, j)
        end do
      end do
    end do
  end subroutine

  subroutine elimination(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    call factorise(int(sqrt(real(n))), x)
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  CHECK(running_quotient)
  CHECK(product_through_zero)
  CHECK(tridiagonal)
  CHECK(elimination)
  print '(a)', 'PASS'
end program
