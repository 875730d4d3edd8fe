! Legacy work arrays: reals that are moved and cleared as integers, and integers that live among reals.
! flags: -w
! routes: plugin-O0 plugin-O2 opt-O0
#include "../../support/check.inc"

subroutine move_words(count, from, to)
  integer :: count, from(count), to(count), i
  do i = 1, count
    to(i) = from(i)
  end do
end subroutine

subroutine clear_words(count, words)
  integer :: count, words(count), i
  do i = 1, count
    words(i) = 0
  end do
end subroutine

subroutine rank_squares(m, x, y, squares, order)
  integer :: m, order(m), i, spare
  real(8) :: x(m), y(m), squares(m)
  do i = 1, m
    order(i) = m - i
    squares(i) = x(i)**2
  end do
  order = order + 1
  do i = 1, m - 1
    if (squares(i) < squares(i + 1)) cycle
    spare = order(i)
    order(i) = order(i + 1)
    order(i + 1) = spare
  end do
  y = y*squares(order)
end subroutine

module kernels
  implicit none
  external :: move_words, clear_words, rank_squares
contains
  subroutine as_integers(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m), squares(n)
    squares = x*x
    call move_words(2*m, squares(2), y)
    call clear_words(4, squares)
    y = y*x(:m) + squares(:m)
  end subroutine

  subroutine partitioned(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m), work(2*n)
    call rank_squares(m, x, y, work, work(m + 1))
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  CHECK(as_integers)
  CHECK(partitioned)
  print '(a)', 'PASS'
end program
