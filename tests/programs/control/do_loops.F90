! Counted loops that run zero times, backwards, by a run-time step or over a triangle.
#include "../../support/check.inc"

module kernels
  implicit none
contains
  subroutine zero_trip(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i, j
    do i = 1, m
      do j = n, m
        y(i) = y(i)/x(j)
      end do
      do j = 4, mod(i, 7)
        y(i) = sin(y(i)*x(j))
      end do
    end do
  end subroutine

  subroutine any_step(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i, step
    do step = -3, 3, 2
      do i = merge(2, m, step > 0), merge(m, 2, step > 0), step
        y(i) = cos(y(i)*y(i - 1)) + x(i)*y(i)/2
      end do
    end do
  end subroutine

  subroutine triangular(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i, j
    do i = m, 1, -1
      do j = i + 1, m
        y(i) = y(i) - x(j - i)*y(j)/m
      end do
      y(i) = y(i)/(1 + x(i))
    end do
  end subroutine

  subroutine named_exits(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i, j
    rows: do i = 1, m
      do j = 1, n
        y(i) = y(i)*x(j) + x(i)
        if (j > i) cycle rows
        if (i + j > m + 2) exit rows
      end do
    end do rows
    y(1) = y(i)*x(j)
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  CHECK(zero_trip)
  CHECK(any_step)
  CHECK(triangular)
  CHECK(named_exits)
  print '(a)', 'PASS'
end program
