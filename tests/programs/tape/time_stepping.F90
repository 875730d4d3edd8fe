! Time loops that overwrite their state by copying back, swapping arguments or sweeping in place.
! With its own inlining on, flang miscompiles the plain call that `swapped_between_calls` is compared with.
! flags: -mllvm -inline-threshold=-1000
#include "../../support/check.inc"

module kernels
  implicit none
contains
  subroutine step(n, rate, old, new)
    integer :: n, i
    real(8) :: rate(n), old(n), new(n)
    do i = 2, n - 1
      new(i) = old(i) + 0.2d0*rate(i)*old(i)*(old(i - 1) - 2*old(i) + old(i + 1))
    end do
    new(1) = new(2)*old(1)
    new(n) = old(n)
  end subroutine

  subroutine copied_back(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8) :: next(m)
    integer :: i, t
    do t = 1, 10
      call step(m, x, y, next)
      do i = 1, m
        y(i) = next(i)
      end do
    end do
  end subroutine

  subroutine swapped_between_calls(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8) :: other(m)
    integer :: t
    do t = 1, 5
      call step(m, x, y, other)
      call step(m, x, other, y)
    end do
  end subroutine

  subroutine two_planes(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8) :: u(m, 0:1)
    integer :: i, t
    do i = 1, m
      u(i, 0) = y(i)
    end do
    do t = 0, 6
      call step(m, x, u(1, mod(t, 2)), u(1, 1 - mod(t, 2)))
    end do
    do i = 1, m
      y(i) = u(i, 0)*u(i, 1)
    end do
  end subroutine

  subroutine red_black(k, rate, u)
    integer :: k, i, j, t
    real(8) :: rate, u(k, k)
    do t = 1, 6
      do j = 2, k - 1
        do i = 2 + mod(j + t, 2), k - 1, 2
          u(i, j) = rate*u(i, j)**2 + (u(i - 1, j)*u(i + 1, j) + u(i, j - 1)*u(i, j + 1))/8
        end do
      end do
    end do
  end subroutine

  subroutine in_place(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    call red_black(int(sqrt(real(n))), y(1), x)
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  CHECK(copied_back)
  CHECK(swapped_between_calls)
  CHECK(two_planes)
  CHECK(in_place)
  print '(a)', 'PASS'
end program
