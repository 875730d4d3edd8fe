! Fortran loops as the vectoriser leaves them.
! flags: -march=native -ffast-math
! routes: opt-O2 opt-O3 plugin-O3
#include "../../support/check.inc"

module kernels
  implicit none
contains
  subroutine stencil(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8) :: flux(n)
    integer :: i, t
    do t = 1, 3
      do i = 1, m - 1
        flux(i) = x(i)*max(y(i), y(i + 1))*abs(y(i + 1) - y(i))
      end do
      do i = 2, m - 1
        y(i) = y(i) + 0.1d0*(flux(i) - flux(i - 1))
      end do
    end do
  end subroutine

  subroutine reductions(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i, j
    real(8) :: s
    do j = 1, 3
      s = 0
      do i = 1, m
        s = s + x(i + j)*y(m + 1 - i)
      end do
      y(j) = s/m
    end do
  end subroutine

  subroutine masked(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i
    do i = 1, m
      if (x(i) > 0.5d0) y(i) = y(i)*sqrt(x(i) - 0.45d0) + sign(x(i + 1), y(i) - 0.5d0)
    end do
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  CHECK(stencil)
  CHECK(reductions)
  CHECK(masked)
  print '(a)', 'PASS'
end program
