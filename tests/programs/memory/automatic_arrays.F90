! Automatic arrays that are cleared, copied and overwritten, in callees and blocks.
#include "../../support/check.inc"

module kernels
  implicit none
contains
  subroutine diffuse(n, u)
    integer :: n, i
    real(8) :: u(n), flux(0:n)
    flux = 0
    do i = 1, n - 1
      flux(i) = u(i)*(u(i + 1) - u(i))
    end do
    do i = 1, n
      u(i) = u(i) + 0.2d0*(flux(i) - flux(i - 1))
    end do
  end subroutine

  subroutine in_callee(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: step
    do step = 0, 3
      call diffuse(n - step, x)
    end do
  end subroutine

  subroutine cleared_each_step(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8) :: a(m)
    integer :: i, step
    do step = 1, 3
      a = 0
      do i = step, n
        a(mod(i*i, m) + 1) = a(mod(i*i, m) + 1) + x(i)*y(step)
      end do
      do i = 1, m
        y(i) = y(i)*cos(a(i))
      end do
    end do
  end subroutine

  subroutine in_block(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i, k
    do k = 2, m
      block
        real(8) :: a(k)
        do i = 1, k
          a(i) = x(i)*y(k - 1)
        end do
        y(k) = y(k) + a(k)*sin(a(k/2))
      end block
    end do
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  CHECK(in_callee)
  CHECK(cleared_each_step)
  CHECK(in_block)
  print '(a)', 'PASS'
end program
