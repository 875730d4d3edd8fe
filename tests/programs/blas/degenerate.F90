! Memory that a routine does not read, and the points where it fails or has no slope.
! flags: -llapack -lblas
! routes: plugin-O0 plugin-O2
#include "../../support/check.inc"

module kernels
  use ieee_arithmetic
  implicit none
  real(8), external :: dnrm2, dasum
  real(8) :: nan
contains
  subroutine overwrite(beta, x, y)
    real(8) :: beta, x(2, 2), y(2)
    call dgemv('N', 2, 2, 1d0, x, 2, x, 1, beta, y, 1)
  end subroutine

  subroutine unread_triangles(n, x, m, y)
    integer :: n, m
    real(8) :: x(3, 3), y(3, 2)
    real(8) :: a(3, 3), b(3, 2)
    integer :: i, info
    a = x
    do i = 1, 3
      a(i, i) = a(i, i) + 3; a(i + 1:, i) = a(i + 1:, i)*nan
    end do
    b = y*nan
    call dsymm('L', 'U', 3, 2, 1d0, a, 3, y, 3, 0d0, b, 3)
    call dposv('U', 3, 2, a, 3, b, 3, info)
    call dtrmm('L', 'U', 'T', 'N', 3, 2, 1d0, a, 3, b, 3)
    y = b
    call dtrsm('L', 'L', 'N', 'N', 3, 1, 0d0, a, 3, y, 3)
  end subroutine

  ! The first attempt of each kind fails, and the program tries another matrix.
  subroutine retries(n, x, m, y)
    integer :: n, m
    real(8) :: x(3, 3), y(3, 2)
    real(8) :: a(3, 3), b(3)
    integer :: attempt, i, info, pivots(3)
    do attempt = 0, 1
      a = x - 1
      forall (i = 1:3) a(i, i) = a(i, i) + 5*attempt
      call dposv('L', 3, 1, a, 3, y, 3, info)
      if (info == 0 .neqv. attempt == 1) error stop 'not the expected failure'
    end do
    do attempt = 0, 1
      a = x
      a(:, 1) = a(:, 1)*attempt
      forall (i = 1:3) a(i, i) = a(i, i) + 5*attempt
      call dgesv(3, 1, a, 3, pivots, y(1, 2), 3, info)
      if (info == 0 .neqv. attempt == 1) error stop 'not the expected failure'
    end do
    do attempt = 0, 1
      a = x
      a(1, :2) = (a(1, :2) + 2)*attempt
      b = y(:, 1)
      call dgtsv(3, 1, a(1, 1), a(1, 2), a(1, 3), b, 3, info)
      if (info == 0 .neqv. attempt == 1) error stop 'not the expected failure'
    end do
    y(:, 1) = b
  end subroutine

  subroutine solve_bands(lower, main, upper, y)
    real(8) :: lower(1), main(2), upper(1), y
    real(8) :: b(2)
    integer :: info
    b = 1
    call dgtsv(2, 1, lower, main, upper, b, 2, info)
    y = main(1)*main(2)
  end subroutine

  subroutine determinant(a, y)
    real(8) :: a(2, 2), y
    real(8) :: lu(2, 2)
    integer :: info, pivots(2)
    lu = a
    call dgetrf(2, 2, lu, 2, pivots, info)
    y = lu(1, 1)*lu(2, 2)*merge(1, -1, pivots(1) == 1)
  end subroutine

  subroutine norms(x, y)
    real(8) :: x(2), y
    y = dnrm2(2, x, 1) + 3*dasum(2, x, 1)
  end subroutine

  subroutine spectrum(job, a, y)
    logical :: job
    real(8) :: a(2, 2), y
    real(8) :: copy(2, 2), w(2), work(9)
    integer :: info
    copy = a
    call dsyev(merge('V', 'N', job), 'U', 2, copy, 2, w, work, 9, info)
    y = sum(w**3)
  end subroutine

  subroutine square_of_solution(a, y)
    real(8) :: a(2, 2), y
    real(8) :: lu(2, 2), b(2)
    integer :: info, pivots(2)
    lu = a; b = 1
    call dgesv(2, 1, lu, 2, pivots, b, 2, info)
    y = (lu(2, 2) - 1)**2/2
  end subroutine

  subroutine gradient_of_square(a, da)
    use enzyme
    real(8) :: a(2, 2), da(2, 2), y, dy
    dy = 1
    call enzyme_autodiff(square_of_solution, enzyme_dup, a, da, enzyme_dup, y, dy)
  end subroutine
end module

program main
  use checking
  use kernels
  implicit none
  real(8) :: a(4), da(4), g(4), dg(4), v(2), dv(2), y, dy
  integer :: i
  nan = ieee_value(nan, ieee_quiet_nan)
  CHECK_ANY(unread_triangles)
  CHECK_ANY(retries)

  a = [1, 2, 3, 4]; da = [1, 0, 0, 0]; v = nan; dv = nan
  call enzyme_fwddiff(overwrite, enzyme_const, 0d0, enzyme_dup, a, da, enzyme_dup, v, dv)
  call expect('a tangent over garbage', dv, [2d0, 2d0])
  v = nan; dv = nan
  call enzyme_fwddiff(overwrite, enzyme_dup, 0d0, 0d0, enzyme_dup, a, da, enzyme_dup, v, dv)
  call expect('the same, if beta may vary', dv, [2d0, 2d0])
  da = 0; v = nan; dv = [1, 0]
  call enzyme_autodiff(overwrite, enzyme_const, 0d0, enzyme_dup, a, da, enzyme_dup, v, dv)
  call expect('a gradient over garbage', [da, dv], [2d0, 3d0, 2d0, 0d0, 0d0, 0d0])

  a = [1, 2, 2, 4]; da = 0; dy = 1
  call enzyme_autodiff(determinant, enzyme_dup, a, da, enzyme_dup, y, dy)
  call expect('the cofactors of a singular matrix', da, [4d0, -2d0, -2d0, 1d0])
  a = [0, 0, 1, 1]; da = [0, 1, 0, 0]
  call enzyme_fwddiff(determinant, enzyme_dup, a, da, enzyme_dup, y, dy)
  if (.not. ieee_is_nan(dy)) error stop 'factors that jump must not have a slope'

  ! The derivative of one band passes through another that has no shadow.
  do i = 0, 1
    a = [1d0, 2d0, 1.5d0 + i, 3d0]; da = 0; dy = 1
    call enzyme_autodiff(solve_bands, enzyme_dup, a(1), da(1), enzyme_const, a(2), enzyme_const, a(4), enzyme_dup, y, dy)
    call expect('the determinant of bands, singular or not', da(:1), [-3d0])
  end do

  v = 0; dv = 0; dy = 1
  call enzyme_autodiff(norms, enzyme_dup, v, dv, enzyme_dup, y, dy)
  call expect('norms at zero', dv, [3d0, 3d0])

  do i = 0, 1
    a = [2, 0, 0, 2]; da = 0; dy = 1
    call enzyme_autodiff(spectrum, enzyme_const, i == 1, enzyme_dup, a, da, enzyme_dup, y, dy)
    call expect('the gradient at equal eigenvalues', da, [12d0, 0d0, 0d0, 12d0])
    da = 1
    call enzyme_fwddiff(spectrum, enzyme_const, i == 1, enzyme_dup, a, da, enzyme_dup, y, dy)
    call expect('the tangent at equal eigenvalues', [dy], [24d0])
  end do

  a = [1, 0, 0, 1]; da = [0, 0, 0, 1]; g = 0; dg = 0
  call enzyme_fwddiff(gradient_of_square, enzyme_dup, a, da, enzyme_dup, g, dg)
  call expect('the curvature at a zero residual', dg, [0d0, 0d0, 0d0, 1d0])
  print '(a)', 'PASS'
end program
