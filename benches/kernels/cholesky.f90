! In-place Cholesky factorisation and solve giving a Gaussian negative log-likelihood, differentiated in matrix and data.
module cholesky_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: cholesky

contains

  ! Overwrites the upper triangle of a with R, where a = R**T*R.
  subroutine factorise(n, a)
    integer, intent(in) :: n
    real(dp), intent(inout) :: a(n, n)
    real(dp) :: s
    integer :: i, j, k

    do j = 1, n
      do i = 1, j - 1
        s = a(i, j)
        do k = 1, i - 1
          s = s - a(k, i)*a(k, j)
        end do
        a(i, j) = s/a(i, i)
      end do
      s = a(j, j)
      do k = 1, j - 1
        s = s - a(k, j)**2
      end do
      a(j, j) = sqrt(s)
    end do
  end subroutine factorise

  subroutine solve(n, r, b, y)
    integer, intent(in) :: n
    real(dp), intent(in) :: r(n, n), b(n)
    real(dp), intent(out) :: y(n)
    real(dp) :: s
    integer :: i, j

    do j = 1, n
      s = b(j)
      do i = 1, j - 1
        s = s - r(i, j)*y(i)
      end do
      y(j) = s/r(j, j)
    end do
    do j = n, 1, -1
      y(j) = y(j)/r(j, j)
      do i = 1, j - 1
        y(i) = y(i) - r(i, j)*y(j)
      end do
    end do
  end subroutine solve

  subroutine cholesky(n, a, b, loss)
    integer, intent(in) :: n
    real(dp), intent(inout) :: a(n, n)
    real(dp), intent(in) :: b(n)
    real(dp), intent(out) :: loss
    real(dp) :: y(n)
    integer :: i

    call factorise(n, a)
    call solve(n, a, b, y)
    loss = 0
    do i = 1, n
      loss = loss + log(a(i, i)) + 0.5_dp*b(i)*y(i)
    end do
  end subroutine cholesky

end module cholesky_model

include '../harness.f90'

module cholesky_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use cholesky_model, only: cholesky
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: n
  integer :: entries

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes
    real(dp), allocatable :: t(:)
    integer :: i, j

    ! The sizes are parsed at run time to keep them from being constants.
    sizes = '48'
    if (large) sizes = '520'
    read (sizes, *) n
    entries = n*n
    allocate (x0(entries + n))
    t = uniform(n, 0.0_dp, 10.0_dp)
    do j = 1, n
      do i = 1, n
        x0(i + (j - 1)*n) = exp(-abs(t(i) - t(j))) + merge(0.5_dp, 0.0_dp, i == j)
      end do
    end do
    x0(entries + 1:) = uniform(n, -1.0_dp, 1.0_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call cholesky(n, x(:entries), x(entries + 1:), loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(cholesky, enzyme_const, n, enzyme_dup, x(:entries), dx(:entries), &
      enzyme_dup, x(entries + 1:), dx(entries + 1:), enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(cholesky, enzyme_const, n, enzyme_dup, x(:entries), dx(:entries), &
      enzyme_dup, x(entries + 1:), dx(entries + 1:), enzyme_dup, loss, dloss)
  end subroutine run_forward

#ifdef LANES
  subroutine run_lanes()
    use enzyme, only: enzyme_width, enzyme_dupv
    use harness, only: width, dxs, dlosses, x_stride, scalar_stride

    call enzyme_fwddiff(cholesky, enzyme_width, width, enzyme_const, n, &
      enzyme_dupv, x_stride, x(:entries), dxs(1, 1), &
      enzyme_dupv, x_stride, x(entries + 1:), dxs(entries + 1, 1), &
      enzyme_dupv, scalar_stride, loss, dlosses)
  end subroutine run_lanes
#endif

end module cholesky_problem

program main
  use harness, only: benchmark, benchmark_lanes
  use cholesky_problem
  implicit none

#ifdef LANES
  call benchmark_lanes(setup, run_forward, run_lanes)
#else
  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
#endif
end program main
