! Threads that read one matrix through BLAS, and in loops, lose none of each other's updates of its derivative.
! flags: -fopenmp -llapack -lblas
! routes: plugin-O0 plugin-O2
#include "../../support/check.inc"

module kernels
  implicit none
  real(8), external :: ddot
  integer, parameter :: rounds = 40000
contains
  subroutine samples(n, x, m, y)
    integer :: n, m
    real(8) :: x(3, 3), y(m)
    real(8) :: total, a(3, 3), v(3), w(3)
    integer :: i, info
    total = 0
    !$omp parallel do num_threads(4) private(a, v, w, info) reduction(+:total) schedule(dynamic, 8)
    do i = 1, 40
      v = sin(i*[1d0, 2d0, 3d0])*x(2, 2)
      call dgemv('T', 3, 3, x(1, 1), x, 3, v, 1, 0d0, w, 1)
      call dcopy(9, x, 1, a, 1)
      call daxpy(3, 4d0, [1d0], 0, a, 4)
      call dposv('U', 3, 1, a, 3, w, 3, info)
      total = total + ddot(3, w, 1, y, -2)**2
    end do
    y(1) = total
  end subroutine

  ! Long enough, even on one processor, for a thread to be interrupted in the middle of an update.
  subroutine repeated(a, y)
    real(8) :: a(64, 64), y
    real(8) :: ones(64), w(64)
    integer :: i
    y = 0
    ones = 1
    !$omp parallel do num_threads(4) private(w) reduction(+:y)
    do i = 1, rounds
      call dgemv('N', 64, 64, 1d0, a, 64, ones, 1, 0d0, w, 1)
      y = y + sum(w)
    end do
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  real(8) :: a(64*64) = 1, da(64*64) = 0, y, dy = 1
  CHECK_ANY(samples)
  call enzyme_autodiff(repeated, a, da, y, dy)
  call expect('the count of updates', da, spread(real(rounds, 8), 1, size(da)))
  print '(a)', 'PASS'
end program
