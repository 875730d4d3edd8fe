! BLAS and LAPACK as programs use them: literal options, loops, constants, records, and one array as several operands.
! flags: -llapack -lblas
! routes: plugin-O0 plugin-O2 opt-O2 lto-O2
#include "../../support/check.inc"

module kernels
  implicit none
  real(8), external :: ddot, dnrm2, dasum, dlamch
  integer, external :: idamax
  real(8), parameter :: mass(3, 3) = reshape([4, 1, 0, 1, 5, 2, 0, 2, 6], [3, 3])
  real(8) :: scratch(3)
  real(8), allocatable :: old_scratch(:)

  type :: solver
    integer :: order, pivots(3)
    real(8) :: factors(3, 3)
    real(8), allocatable :: state(:)
  end type
contains
  subroutine conjugate_gradients(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8) :: a(m, m), r(m), p(m), q(m), old, new, step
    integer :: i
    a = 0
    do i = 1, m
      a(i, i) = 2
    end do
    call dsyr('Upper', m, 1d0/m, x, 1, a, m)
    call dcopy(m, y, 1, r, 1)
    call dcopy(m, 0d0, 0, y, 1)
    p = r
    old = ddot(m, r, 1, r, 1)
    do i = 1, 2
      call dsymv('u', m, 1d0, a, m, p, 1, 0d0, q, 1)
      step = old/ddot(m, p, 1, q, 1)
      call daxpy(m, step, p, 1, y, 1)
      call daxpy(m, -step, q, 1, r, 1)
      new = dnrm2(m, r, 1)**2
      call dscal(m, new/old, p, 1)
      call daxpy(m, 1d0, r, 1, p, 1)
      old = new
    end do
  end subroutine

  ! Elimination from level 1 and 2, in which a row may change places with itself.
  subroutine elimination(n, x, m, y)
    integer :: n, m
    real(8) :: x(3, 3), y(m)
    integer :: j, p
    x(2, 1) = x(2, 1) + 2; x(1, 2) = x(1, 2) - 2
    do j = 1, 3
      p = j - 1 + idamax(4 - j, x(j, j), 1)
      call dswap(3, x(j, 1), 3, x(p, 1), 3)
      if (j == 3 .or. abs(x(j, j)) < dlamch('S')) exit
      call dscal(3 - j, 1/x(j, j), x(j + 1, j), 1)
      call dger(3 - j, 3 - j, -1d0, x(j + 1, j), 1, x(j, j + 1), 3, x(j + 1, j + 1), 3)
    end do
    call dtrmv('L', 'N', 'U', 3, x, 3, y, 2)
    call dtrsv('U', 'T', 'U', 3, x, 3, y(2), -2)
  end subroutine

  subroutine aliases(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8) :: square(2, 2)
    call dgemm('N', 'T', 2, 2, 4, x(9), x, 2, x, 2, 0d0, square, 2)
    call daxpy(m, square(1, 2), y, 1, y, 1)
    call dcopy(3, y(2), 1, y, 1)
    call dcopy(2, x(3), 0, y(5), 1)
    call daxpy(2, x(1), x(2), 0, y, 3)
    y(2) = ddot(n, x, 1, x(4), 0) + ddot(n, x, -1, x, 1) + dasum(4, square - 1, 1)
  end subroutine

  subroutine single_rows_and_columns(n, x, m, y)
    integer :: n, m
    real(8) :: x(3, 3), y(3, 2)
    call dgemm('T', 'N', 3, 1, 2, 2d0, x, 3, y(1, 2), 3, x(3, 3), y, 3)
    call dgemm('N', 'T', 1, 2, 3, x(1, 1), x, 3, x(2, 1), 3, 1d0, y, 3)
    call dgemm('N', 'N', 3, 2, 1, 1d0, x, 3, x(2, 2), 3, 0.5d0, y, 3)
    call dsymm('R', 'L', 1, 2, 1d0, x, 3, x(3, 1), 3, 1d0, y(2, 1), 3)
    call dsyrk('U', 'T', 1, 3, x(2, 2), x, 3, x(1, 2), y, 3)
    call dtrsm('R', 'U', 'N', 'U', 1, 2, x(1, 3), x, 3, y(3, 1), 3)
    call dtrmm('L', 'L', 'T', 'N', 3, 1, x(3, 2), x, 3, y(1, 2), 3)
    call dgemv('N', 1, 3, 1d0, x, 3, x(1, 2), -1, 1d0, y, 1)
  end subroutine

  ! The factors are in a record, and each step overwrites the state that the one before solved for.
  subroutine implicit_steps(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    type(solver) :: s
    integer :: info, step
    s%order = 3
    s%factors = mass(3:1:-1, :) + reshape(x(:9), [3, 3])
    s%state = y(:3)
    call dgetrf(s%order, s%order, s%factors, 3, s%pivots, info)
    do step = 1, 4
      call advance(s, step)
    end do
    y(4:6) = s%state
  end subroutine

  recursive subroutine advance(s, times)
    type(solver), intent(inout) :: s
    integer, intent(in) :: times
    integer :: info
    s%state = 4*sin(s%state) + 1
    call dgetrs('No transpose', s%order, 1, s%factors, 3, s%pivots, s%state, 3, info)
    if (times > 1) call advance(s, times - 1)
  end subroutine

  subroutine constants(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8), target :: varying(3, 3), fixed(3, 3) = mass
    real(8), pointer, contiguous :: either(:, :)
    real(8) :: copy(3, 3)
    integer :: i, info, pivots(3)
    varying = reshape(x(:9), [3, 3])
    do i = 1, m/2
      either => fixed
      if (mod(i, 2) == 0) either => varying
      call dgemv('T', 3, 3, 1d0, either, 3, x, 2, 0d0, scratch, 1)
      call dgemv('N', 3, 3, 0.01d0, mass, 3, scratch, 1, 0d0, old_scratch, -2)
      call daxpy(3, 1d0, old_scratch, 2, y, 1)
    end do
    copy = mass
    call dgesv(3, 2, copy, 3, pivots, y, 3, info)
    copy = mass
    call dposv('U', 3, 1, copy, 3, y, 3, info)
  end subroutine

  ! A Gaussian likelihood, an inverse and the largest eigenvalue.
  subroutine statistics(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8) :: covariance(3, 3), l(3, 3), w(3), wanted(1)
    real(8), allocatable :: work(:)
    integer :: i, info, pivots(3)
    covariance = mass
    call dsyrk('L', 'N', 3, 3, 1d0, x, 3, 1d0, covariance, 3)
    l = covariance
    call dpotrf('L', 3, l, 3, info)
    w = y(:3)
    call dpotrs('L', 3, 1, l, 3, w, 3, info)
    y(1) = ddot(3, w, 1, y, 1) + sum([(log(l(i, i)), i = 1, 3)])
    l = covariance
    call dsyev('N', 'L', 3, l, 3, w, wanted, -1, info)
    allocate (work(int(wanted(1))))
    call dsyev('N', 'L', 3, l, 3, w, work, size(work), info)
    y(2) = w(3)
    call dgetrf(3, 3, covariance, 3, pivots, info)
    call dgetri(3, covariance, 3, pivots, work, size(work), info)
    y(3:5) = covariance(2, :)
  end subroutine

  subroutine diffusion(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    real(8) :: lower(m - 1), main(m), upper(m - 1)
    integer :: step, info
    do step = 1, 3
      lower = -x(:m - 1); upper = -1; main = 3 + y**2
      call dgtsv(m, 1, lower, main, upper, y, m, info)
      if (info /= 0) error stop
    end do
  end subroutine

  subroutine through_pointers(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m)
    external :: dcopy, dswap
    procedure(), pointer :: move
    move => dcopy
    if (m > 6) move => dswap
    call move(m, x, 1, y, -1)
  end subroutine

  ! The caller's workspace is constant, so its shadow is hidden.
  subroutine with_workspace(x, work, y)
    real(8) :: x(3, 3), work(4, 3), y(3)
    integer :: info, pivots(3)
    call dgemm('N', 'N', 3, 3, 3, 1d0, x, 3, x, 3, 0d0, work, 4)
    call daxpy(3, 3d0, 1d0, 0, work, -5)
    call dswap(3, work(2, 1), 4, work(2, 1), 4)
    call dgesv(3, 1, work, 4, pivots, y, 3, info)
    y(1) = y(1)*dnrm2(3, work(1, 1), 4)
  end subroutine

  subroutine with_own_workspace(n, x, m, y)
    integer :: n, m
    real(8) :: x(n), y(m), work(4, 3)
    call with_workspace(x, work, y)
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  type(run) :: forward, reverse
  real(8) :: work(4, 3)
  allocate (old_scratch(5))
  CHECK_ANY(conjugate_gradients)
  CHECK_ANY(elimination)
  CHECK_ANY(aliases)
  CHECK_ANY(single_rows_and_columns)
  CHECK_ANY(implicit_steps)
  CHECK_ANY(statistics)
  CHECK_ANY(diffusion)
  CHECK_ANY(constants)
  CHECK_ANY(through_pointers)

#define AROUND_WORK(r) enzyme_dup, r%value, r%shadow, enzyme_const, work, enzyme_dup, r%value(y_start), r%shadow(y_start)
  forward = new_run(1); reverse = forward
  call enzyme_fwddiff(with_workspace, AROUND_WORK(forward))
  call enzyme_autodiff(with_workspace, AROUND_WORK(reverse))
  call verify_runs('with_workspace', with_own_workspace, 1d-12, 1, forward, reverse)
  print '(a)', 'PASS'
end program
