! Gathers and scatters through subscripts that repeat, and that change afterwards.
#include "../../support/check.inc"

module kernels
  implicit none
contains
  subroutine scatter(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i, pass, map(n)
    do pass = 1, 3
      do i = 1, n
        map(i) = mod(i*i + pass, m) + 1
      end do
      do i = 1, n
        y(map(i)) = cos(y(map(i)))*x(i) + x(map(n + 1 - i))
      end do
    end do
  end subroutine

  subroutine last_store_wins(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i
    do i = 1, n
      y(mod(i*i, 5) + 1) = x(i)*x(i/2 + 1)
    end do
  end subroutine

  subroutine insertion_sort(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    integer :: i, j
    real(8) :: key
    do i = 2, n
      key = x(i)
      do j = i - 1, 1, -1
        if (x(j) <= key) exit
        x(j + 1) = x(j)
      end do
      x(j + 1) = key
    end do
    y(1) = x(1)*x(n)
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  CHECK(scatter)
  CHECK(last_store_wins)
  CHECK(insertion_sort)
  print '(a)', 'PASS'
end program
