! Allocatable arrays used with explicit loops.
! more routes: plugin-O1+valgrind
#include "../../support/check.inc"

module kernels
  implicit none
contains
  subroutine each_step(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8), allocatable :: work(:)
    integer :: i, k
    do k = 1, m
      allocate (work(0:k))
      work(0) = y(k)
      do i = 1, k
        work(i) = cos(work(i - 1))*x(i)
      end do
      y(k) = work(k)*work(1)
      deallocate (work)
    end do
  end subroutine

  subroutine freed_on_return(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8), allocatable :: table(:, :)
    integer :: i, j
    allocate (table(m, 3))
    do i = 1, m
      table(i, 1) = x(i)
      do j = 2, 3
        table(i, j) = table(i, j - 1)*x(i + j)
      end do
    end do
    do i = 1, m
      y(i) = table(i, 3)*table(m + 1 - i, 2)
    end do
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  CHECK(each_step)
  CHECK(freed_on_return)
  print '(a)', 'PASS'
end program
